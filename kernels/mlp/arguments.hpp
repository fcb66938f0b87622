#pragma once

#include <cstdint>

#include "harness/core/plan.hpp"
#include "references/mlp/network.hpp"

namespace nnbench::mlp {

/// A size, a flag or an activation as a 32-bit argument.
constexpr std::uint32_t word(auto value) {
    return static_cast<std::uint32_t>(value);
}

/// A tensor in the case's dtype, from an element on.
inline BufferRef elements_from(const Network& network, const char* tensor, Index first) {
    return {tensor, first * size_of(network.dtype)};
}

/// With no bias the kernel reads nothing there, and any address will do.
inline BufferRef biases_from(const Network& network, Index first = 0) {
    return network.has_bias ? elements_from(network, "b", first) : BufferRef{"w"};
}

/// What every fused kernel takes first: x, w, b, then y, or the target and the partial sums; then the batch.
inline std::vector<Argument> fused_arguments(const Network& network, Index first_sample, Index samples,
                                             const BufferRef& weights = {"w"}) {
    std::vector<Argument> arguments{
        elements_from(network, "x", first_sample * network.inputs), weights, biases_from(network),
        elements_from(network, network.is_training ? "target" : "y", first_sample * network.outputs)};
    if (network.is_training) arguments.emplace_back(workspace());
    arguments.emplace_back(samples);
    return arguments;
}

/// The fused HIP kernels have code for each layer.
inline constexpr Index max_unrolled_hidden = 12;
/// What they declare beside their dynamic shared memory, at most.
inline constexpr Index static_shared_bytes = 128;

/// What network.hiph needs.
inline std::map<std::string, Index> network_macros(const Network& network) {
    return {{"INPUTS", network.inputs},
            {"WIDTH", network.width},
            {"HIDDEN", network.hidden},
            {"OUTPUTS", network.outputs},
            {"ACTIVATION", word(network.activation)},
            {"LAST", word(network.last)},
            {"BIAS", network.has_bias},
            {"COLUMN_MAJOR", network.is_column_major},
            {"ALIGNED", network.is_aligned}};
}

}  // namespace nnbench::mlp
