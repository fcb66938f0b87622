#pragma once

#include <functional>
#include <vector>

#include "references/mlp/arithmetic.hpp"

namespace nnbench::mlp {

/// Bounds on what one layer computes in the forward pass.
struct LayerErrors {
    Array argument;
    Array output;
    Array steepness;  ///< Of a smooth activation: its largest slope within the argument's bound.
};

/// What the forward pass leaves for the backward one.
struct ForwardErrors {
    /// The first has only the bound on x, as its output.
    std::vector<LayerErrors> levels;
    Error outputs;
};

/// How many samples of a cohort bring each unit's argument within its error of 0.
class KinkCounts {
public:
    explicit KinkCounts(const Network& network);

    void add(const Block& block, const ForwardErrors& errors);
    /// What each unit's kinks weigh. Equal samples fall together, and m of them weigh m times their squares.
    [[nodiscard]] Eigen::ArrayXd company(std::size_t depth) const;

private:
    const Network& network_;
    Index samples_ = 0;
    std::vector<Eigen::ArrayXd> counts_;
};

/// The squares of what deltas would change by if arguments that are within their error of 0 fell on the other
/// side. Most samples have none, and get no column.
struct Kinks {
    std::vector<Index> samples;
    Array squares;
};

/// Bounds on the two factors of one layer's gradients, for each sample.
struct FactorErrors {
    std::size_t depth = 0;
    const Array& input;
    const Array& delta;
    const Kinks& kinks;
};

/// Bounds on a block's outputs, and on its residuals once they are rounded.
struct ResidualErrors {
    Array output;
    Array residual;
};

/// Carries the errors of a block of samples through a network.
class Propagation {
public:
    Propagation(const Model& model, const Arithmetic& arithmetic);

    [[nodiscard]] ForwardErrors forward(const Block& block) const;

    /// Calls `visit` for each layer, from the last. `extra`, if given, bounds a further error in the
    /// residuals.
    ResidualErrors backward(const Block& block, ForwardErrors forward_errors, const KinkCounts& counts,
                            const std::function<void(const FactorErrors&)>& visit,
                            const Array* extra = nullptr) const;
    /// Both passes, for a block that is a whole cohort.
    ResidualErrors both_ways(const Block& block, const std::function<void(const FactorErrors&)>& visit,
                             const Array* extra = nullptr) const;

private:
    /// Turns the errors of a layer's input into those of its output.
    template <Activation activation>
    LayerErrors activate(const Block& block, std::size_t depth, Error& errors) const;
    /// Turns the errors of a layer's feedback into those of its delta, and returns their bounds.
    template <Activation activation>
    Array differentiate(const Block& block, std::size_t depth, const LayerErrors& forward,
                        const Eigen::ArrayXd& company, Error& errors, Array& kinks) const;

    const Model& model_;
    Arithmetic arithmetic_;
    std::vector<Matrix> weights_;
    std::vector<Matrix> transposed_weights_;
};

}  // namespace nnbench::mlp
