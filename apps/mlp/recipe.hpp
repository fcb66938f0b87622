#pragma once

#include <string>
#include <vector>

#include "apps/mlp/image.hpp"
#include "harness/core/registry.hpp"

namespace nnbench::mlp {

/// All that decides what a fit computes, on any device.
struct Recipe {
    Index hidden = 2;
    Index width = 32;
    std::string activation = "relu";
    bool has_bias = true;
    Index frequencies = 0;  ///< Octaves of positional encoding.
    DType dtype = DType::f16;
    std::string optimizer = "adam";
    double learning_rate = 0.01;
    Index batch = 0;
    Index steps = 0;
    std::uint64_t seed = 1;

    /// `operation` is mlp-train or mlp-infer.
    [[nodiscard]] Case network_case(const Registry& registry, std::string_view operation) const;
    /// For `count` f32 parameters. `step` counts from 0; the learning rate falls along half a cosine.
    [[nodiscard]] Case optimizer_case(const Registry& registry, Index count, Index step) const;
    /// The first weights. Biases start at 0.
    [[nodiscard]] std::vector<float> initial_weights(const Case& network_case) const;
};

/// Sample i of a batch is the pixel (first + i * stride) modulo their number.
struct Walk {
    Index first = 0;
    Index stride = 1;
};

/// A step's batch. The batches visit every pixel in turn, each of them spread over the whole image.
Walk training_walk(const Recipe& recipe, const Image& image, Index step);

}  // namespace nnbench::mlp
