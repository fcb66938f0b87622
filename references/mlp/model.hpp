#pragma once

#include <functional>
#include <span>
#include <vector>

#include <Eigen/Core>

#include "harness/core/reference.hpp"
#include "references/mlp/elements.hpp"
#include "references/mlp/network.hpp"

// The network in f64, a block of samples at a time. The reference and its bounds both work from this.
namespace nnbench::mlp {

/// A row for each unit, and a column for each sample.
using Array = Eigen::ArrayXXd;

constexpr double square(double value) {
    return value * value;
}

Array product(const Array& left, const Array& right);
/// sums += left · rightᵀ
void add_outer_product(const Array& left, const Array& right, Array& sums);
Array columns_of(const Array& values, std::span<const Index> columns);
void add_row_sums(const Array& values, Eigen::ArrayXd& sums);

/// What one layer sees of a block.
struct LayerValues {
    Array input;
    Array argument;  ///< Of the activation.
    /// Training: half the squared residual's derivative by the layer's output, and by its argument.
    Array feedback;
    Array delta;
};

struct Block {
    std::vector<LayerValues> layers;
    Array output;

    [[nodiscard]] const Array& output_of(std::size_t depth) const {
        return depth + 1 < layers.size() ? layers[depth + 1].input : output;
    }
};

/// Of an activation that is not smooth.
constexpr double negative_slope(Activation activation) {
    if (activation == Activation::identity) return 1;
    return activation == Activation::relu ? 0 : leaky_slope;
}

constexpr bool has_kink(Activation activation) {
    return activation == Activation::relu || activation == Activation::leaky_relu;
}

/// A long chain of dense layers magnifies a few directions, and so lines up the errors of its units. To
/// follow that triples the cost of the bounds.
inline bool correlates_errors(const Network& network) {
    return network.hidden >= 5;
}

/// Of sigmoid or tanh.
Array smooth_slope(Activation activation, const Array& argument);

struct Model {
    Model(Network shape, const Tensors& tensors);

    [[nodiscard]] Block forward(IndexRange samples) const;
    [[nodiscard]] Block forward(Array x) const;
    /// Completes the block that `forward` made of these samples.
    void backward(Block& block, IndexRange samples) const;
    void backward(Block& block, const Array& target) const;
    [[nodiscard]] Block forward_and_backward(IndexRange samples) const;
    [[nodiscard]] Block forward_and_backward(Array x, const Array& target) const;

    [[nodiscard]] std::vector<IndexRange> blocks_of(IndexRange samples) const;
    /// Calls `work(samples, position)` on all cores, for blocks that cover `ranges` of samples. `position`
    /// counts the samples before the block.
    void for_each_block(const std::vector<IndexRange>& ranges,
                        const std::function<void(IndexRange samples, Index position)>& work) const;

    Network network;
    const Tensors& inputs;
    std::vector<Array> weights;
    std::vector<Array> transposed_weights;  ///< In training.
    std::vector<Eigen::ArrayXd> biases;     ///< Zero where the case has none.
    /// So many samples stand in for the batch, where a bound depends on how many are alike.
    Index cohort_size;
    Index block_size;
};

/// Sums over samples of what training gives, or of its error, before the loss is scaled.
struct Totals {
    explicit Totals(const Network& network);

    Totals& operator+=(const Totals& other);
    Totals& operator*=(double factor);
    /// Adds the block's squared residuals and gradients.
    void add(const Block& block);

    /// In the order of the outputs, scaled and laid out as they are.
    [[nodiscard]] std::vector<HostArray<double>> tensors(const Network& network) const;

    double squares = 0;
    std::vector<Array> weights;
    std::vector<Eigen::ArrayXd> biases;
};

/// Makes `count` totals, and calls `add(cohort, totals)` for the whole batch. The result does not depend on
/// the number of cores.
std::vector<Totals> sum_over_batch(const Model& model, std::size_t count,
                                   const std::function<void(IndexRange, std::vector<Totals>&)>& add);

}  // namespace nnbench::mlp
