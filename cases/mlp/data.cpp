#include "cases/mlp/data.hpp"

#include <algorithm>
#include <cmath>

#include "cases/mlp/exact_data.hpp"

namespace nnbench::mlp {
namespace {

/// An f16 sum of this many terms is good to about 1%.
constexpr Index few_samples = 16;
/// Through more dense hidden layers than this, the bounds in f16 grow as wide as the early layers' gradients.
constexpr Index shallow_layers = 6;

/// The weights' deviation, times the root of the layer's inputs, that keeps values and deltas near 1.
double gain(Activation activation) {
    if (activation == Activation::sigmoid) return 2.5;
    return activation == Activation::relu || activation == Activation::leaky_relu ? std::sqrt(2.0) : 1;
}

/// Inputs and targets have a mean, so that gradients grow with the batch instead of cancelling.
void fill_real(const Network& network, Tensors& inputs, Noise noise) {
    inputs.at("x").generate([x = noise.stream("x")](Index at) { return x.uniform(at, -0.75, 1.25); });
    HostTensor& w = inputs.at("w");
    const Noise weights = noise.stream("w");
    for (const Layer& layer : network.layers) {
        // The cap keeps a chain of very narrow layers within f16's range.
        const double range =
            std::min(1.0, gain(layer.activation) * std::sqrt(3 / static_cast<double>(layer.inputs)));
        for (Index at = layer.first_weight; at < layer.first_weight + layer.inputs * layer.outputs; ++at)
            w.set(at, weights.uniform(at, -range, range));
    }
    if (network.has_bias)
        inputs.at("b").generate([b = noise.stream("b")](Index at) { return b.uniform(at, -0.25, 0.5); });
    if (network.is_training)
        inputs.at("target").generate(
            [t = noise.stream("target")](Index at) { return t.uniform(at, 0.5, 2.5); });
}

/// Each sample puts the first layer's pre-activations at plus or minus one of these levels. Samples of
/// zeros put them at exactly 0 in every unit that has no bias, and some units are 0 in every sample.
void saturate(const Network& network, Tensors& inputs) {
    constexpr std::array<double, 8> levels{100, 0, -12, 20, -100, 12, -20, 1};
    HostTensor& x = inputs.at("x");
    x.generate([&](Index at) {
        const double level = levels[at / network.inputs % levels.size()];
        return at % network.inputs == 0 || level == 0 ? level : x[at] / 4;
    });
    HostTensor& w = inputs.at("w");
    const Layer& first = network.layers.front();
    for (Index unit = 0; unit < first.outputs; ++unit) {
        w.set(first.weight(unit, 0), unit % 2 == 0 ? 1 : -1);
        if (network.has_bias && unit % 4 != 3) inputs.at("b").set(unit, 0);
        for (Index input = 0; unit % 8 == 2 && input < first.inputs; ++input)
            w.set(first.weight(unit, input), 0);
    }
    // Bounded hidden layers hide the levels from the last activation, so its own weights must be large.
    if (network.hidden == 0 || !is_smooth(network.activation) || !is_smooth(network.last)) return;
    const Layer& last = network.layers.back();
    for (Index unit = 0; unit < last.outputs; unit += 2) {
        for (Index input = 0; input < last.inputs; ++input)
            w.set(last.weight(unit, input), 64 * w[last.weight(unit, input)]);
    }
}

/// Two large products that cancel in each unit of the first layer: f16 sums lose what lies between them.
void add_cancelling_products(const Network& network, Tensors& inputs) {
    if (network.inputs < 3) return;
    HostTensor& x = inputs.at("x");
    const Index end = network.inputs - 1;
    parallel_for(network.batch, element_grain, [&](Index begin, Index stop) {
        for (Index sample = begin; sample < stop; ++sample)
            x.set(sample * network.inputs + end, x[sample * network.inputs]);
    });
    const Layer& first = network.layers.front();
    for (Index unit = 0; unit < first.outputs; ++unit) {
        inputs.at("w").set(first.weight(unit, 0), 301);
        inputs.at("w").set(first.weight(unit, end), -301);
    }
}

/// Residuals whose squares overflow f16. They make the samples at the ends count in a batch of any size.
void add_outlying_targets(Tensors& inputs) {
    HostTensor& target = inputs.at("target");
    target.set(0, -400);
    target.set(target.elements() - 1, 1000);
}

/// All but a few samples, spread from the last one back, are zeros that add nothing to any sum.
void keep_few_samples(const Network& network, Tensors& inputs) {
    const Index stride = ceil_div(network.batch, few_samples) | 1;
    for (const char* name : {"x", "target"}) {
        HostTensor& tensor = inputs.at(name);
        const Index columns = tensor.elements() / network.batch;
        tensor.generate(
            [&](Index at) { return (network.batch - 1 - at / columns) % stride == 0 ? tensor[at] : 0; });
    }
    if (network.has_bias) inputs.at("b").generate([](Index) { return 0; });
}

/// Each hidden unit passes on one unit of the layer before with a slope near 1, so errors are not amplified.
/// Nothing is negative but the targets, so no sum cancels and no ReLU is at its kink.
void lay_paths(const Network& network, Tensors& inputs, Noise noise) {
    HostTensor& x = inputs.at("x");
    x.generate([&](Index at) { return 0.25 + std::abs(x[at]); });
    HostTensor& w = inputs.at("w");
    const bool is_sigmoid = network.activation == Activation::sigmoid;
    const double link = is_sigmoid ? 4 : 1;
    for (const Layer& layer : network.layers) {
        const bool is_dense = &layer == &network.layers.front() || &layer == &network.layers.back();
        const Index shift = noise.integer(layer.first_bias, 0, layer.inputs - 1);
        for (Index unit = 0; unit < layer.outputs; ++unit) {
            for (Index input = 0; input < layer.inputs; ++input) {
                const Index at = layer.weight(unit, input);
                w.set(at, is_dense ? noise.uniform(at, 0.25, 1) / static_cast<double>(layer.inputs)
                          : input == (unit + shift) % layer.inputs ? link
                                                                   : 0);
            }
            if (network.has_bias)
                inputs.at("b").set(layer.first_bias + unit, is_sigmoid && !is_dense ? -link / 2 : 0);
        }
    }
    if (!network.is_training) return;
    HostTensor& target = inputs.at("target");
    target.generate([&](Index at) { return -32 * target[at]; });
}

}  // namespace

std::vector<Trial> trials(const Network& network, const Promise& promise) {
    const bool is_full_precision = promise.accumulate == Precision::f32;
    const bool has_exact = has_exact_data(network, is_full_precision);
    std::vector<Trial> list;
    if (has_exact) list.push_back({is_full_precision ? "exact" : "exact-small", Trial::Kind::exact});
    if (!has_exact && is_full_precision) list.push_back({"outliers", Trial::Kind::hard});
    if (!network.is_training || promise.accumulate != Precision::f16) {
        // Sums of these gradients would overflow f16.
        list.push_back({"saturated", Trial::Kind::hard});
        if (network.hidden > shallow_layers) list.push_back({"paths", Trial::Kind::hard});
    } else if (!has_exact && network.batch > few_samples && network.keeps_zero()) {
        list.push_back({"few-samples", Trial::Kind::hard});
    }
    list.push_back({"real", Trial::Kind::real});
    return list;
}

Tensors make_inputs(const Case& problem, const Trial& trial, Noise noise) {
    const Network network(problem);
    Tensors inputs = allocate_inputs(problem);
    if (trial.kind == Trial::Kind::exact) {
        fill_exact(network, trial.name == "exact", inputs, noise);
        return inputs;
    }
    fill_real(network, inputs, noise);
    if (trial.name == "saturated") saturate(network, inputs);
    if (trial.name == "paths") lay_paths(network, inputs, noise.stream("paths"));
    if (trial.name == "few-samples") keep_few_samples(network, inputs);
    if (trial.name == "outliers") {
        add_cancelling_products(network, inputs);
        if (network.is_training) add_outlying_targets(inputs);
    }
    return inputs;
}

}  // namespace nnbench::mlp
