#include "cases/mlp/path_data.hpp"

#include <algorithm>
#include <cmath>

namespace nnbench::mlp {
namespace {

/// The one weight and the bias of a unit between the first layer and the last.
struct Link {
    double weight = 1;
    double bias = 0;
    /// Of the first layer's weights, to start near the value that the links keep.
    double first_scale = 1;
};

Link link_of(const Network& network) {
    if (network.activation != Activation::sigmoid) return {};
    if (network.has_bias) return {.weight = 4, .bias = -2};
    // With no bias, a sigmoid is steep enough only on its negative side: this keeps 0.22, with a slope of
    // -0.99.
    return {.weight = -5.75, .first_scale = -2.5};
}

/// Positive shares of a mean, times `scale`.
void lay_dense(const Layer& layer, double scale, HostTensor& w, Noise noise) {
    for (Index unit = 0; unit < layer.outputs; ++unit) {
        for (Index input = 0; input < layer.inputs; ++input) {
            const Index at = layer.weight(unit, input);
            w.set(at, scale * noise.uniform(at, 0.25, 1) / static_cast<double>(layer.inputs));
        }
    }
}

void lay_links(const Layer& layer, double weight, HostTensor& w, Noise noise) {
    const Index shift = noise.integer(layer.first_bias, 0, layer.inputs - 1);
    for (Index unit = 0; unit < layer.outputs; ++unit) {
        for (Index input = 0; input < layer.inputs; ++input)
            w.set(layer.weight(unit, input), input == (unit + shift) % layer.inputs ? weight : 0);
    }
}

}  // namespace

void lay_path_weights(const Network& network, double last_scale, Tensors& inputs, Noise noise) {
    const Link link = link_of(network);
    HostTensor& w = inputs.at("w");
    lay_dense(network.layers.front(), link.first_scale, w, noise);
    for (Index depth = 1; depth < network.hidden; ++depth)
        lay_links(network.layers[depth], link.weight, w, noise);
    lay_dense(network.layers.back(), last_scale, w, noise);
    if (network.has_bias) {
        inputs.at("b").generate([&](Index at) {
            return at >= network.width && at < network.layers.back().first_bias ? link.bias : 0;
        });
    }
}

void lay_paths(const Network& network, bool has_wide_sums, Tensors& inputs, Noise noise) {
    HostTensor& x = inputs.at("x");
    x.generate([&](Index at) { return 0.25 + std::abs(x[at]); });

    // A hidden unit's delta grows with this. It must neither overflow f16 nor come near its subnormals.
    const double fan_out = static_cast<double>(network.outputs) / static_cast<double>(network.width);
    const double last_scale = network.is_training ? std::min(1.0, (has_wide_sums ? 512 : 4) / fan_out) : 1;
    lay_path_weights(network, last_scale, inputs, noise);
    if (!network.is_training) return;

    const double scale = has_wide_sums ? std::clamp(4 / fan_out, 32.0, 4096.0) : 1;
    HostTensor& target = inputs.at("target");
    target.generate([&](Index at) { return -scale * target[at]; });
}

void lay_fan_out(const Network& network, Index fed, Tensors& inputs, Noise noise) {
    lay_paths(network, false, inputs, noise);
    const double size = 2 / std::sqrt(static_cast<double>(fed));
    const Noise signs = noise.stream("signs");
    HostTensor& w = inputs.at("w");
    for (Index at = network.layers.back().first_weight; at < network.weight_count; ++at)
        w.set(at, (signs.integer(at, 0, 1) == 0 ? size : -size) * noise.uniform(at, 0.5, 1));
}

}  // namespace nnbench::mlp
