#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "harness/core/case.hpp"

namespace nnbench::mlp {

/// Kernels and manifests see these as the numbers 0 to 4.
enum class Activation { identity, relu, leaky_relu, sigmoid, tanh };

inline constexpr std::array<std::string_view, 5> activation_names{"identity", "relu", "leaky-relu", "sigmoid",
                                                                  "tanh"};
inline constexpr std::array<std::string_view, 2> weight_orders{"row", "column"};
inline constexpr double leaky_slope = 0.01;

constexpr bool is_smooth(Activation activation) {
    return activation == Activation::sigmoid || activation == Activation::tanh;
}

/// One weight matrix, and where it lies in `w` and `b`.
struct Layer {
    Index inputs = 0;
    Index outputs = 0;
    Activation activation = Activation::identity;
    Index first_weight = 0;
    Index first_bias = 0;
    Index output_stride = 0;  ///< From one output's weights to the next one's.
    Index input_stride = 0;

    [[nodiscard]] Index weight(Index output, Index input) const {
        return first_weight + output * output_stride + input * input_stride;
    }
};

struct Network {
    explicit Network(const Case& problem);

    DType dtype;
    bool is_training;
    Index batch;
    Index inputs;
    Index width;
    Index hidden;
    Index outputs;
    Activation activation;
    Activation last;
    bool has_bias;
    bool is_column_major;
    bool is_aligned;  ///< The tensors are then as `Storage` has them, and `layers` as if they were not.

    std::vector<Layer> layers;
    Index weight_count = 0;
    Index unit_count = 0;  ///< The outputs of all layers: the length of `b`, where there is one.
    Index widest = 0;      ///< Of the input and every layer.

    /// Whether, without biases, a sample of zeros gives zeros in every layer.
    [[nodiscard]] bool keeps_zero() const {
        return last != Activation::sigmoid && (hidden == 0 || activation != Activation::sigmoid);
    }

    /// What turns the sum of squared residuals into the loss.
    [[nodiscard]] double loss_scale() const { return 1 / static_cast<double>(batch * outputs); }
};

}  // namespace nnbench::mlp
