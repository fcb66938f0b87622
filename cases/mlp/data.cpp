#include "cases/mlp/data.hpp"

#include <algorithm>
#include <cmath>

#include "cases/mlp/exact_data.hpp"
#include "cases/mlp/mirrored_data.hpp"
#include "cases/mlp/path_data.hpp"
#include "cases/mlp/thin_data.hpp"
#include "cases/mlp/trained_data.hpp"
#include "cases/trial_series.hpp"

namespace nnbench::mlp {
namespace {

/// A sum of this many terms is good to about 1% in f16, and 8% in bf16.
constexpr Index few_samples = 16;
/// Through more dense hidden layers than this, the bounds in f16 grow as wide as the early layers' gradients.
constexpr Index shallow_layers = 6;
/// Through more layers than this, the gain that keeps a ReLU's values steady would overflow their bounds.
constexpr Index steady_layers = 128;
/// Fewer units than this may all be dead, or all have small weights, and then hide the layers before them.
constexpr Index few_units = 8;
/// Outputs for each hidden unit. With many more, each y is so small that its rounding follows its weights.
constexpr Index widest_fan_out = 1024;

bool is_deep(const Network& network) {
    return network.hidden > shallow_layers;
}

/// The weights' deviation, times the root of the layer's inputs, that keeps values and deltas near 1.
double gain(Activation activation) {
    if (activation == Activation::sigmoid) return 2.5;
    return activation == Activation::relu || activation == Activation::leaky_relu ? std::sqrt(2.0) : 1;
}

/// How many outputs have weights. In training, many more outputs than hidden units would return each hidden
/// value to itself many times over, and its error too: f16 overflows, and errors are no longer independent.
Index fed_outputs(const Network& network) {
    if (!network.is_training || network.hidden == 0) return network.outputs;
    return std::min(network.outputs, (is_deep(network) ? 2 : 4) * network.width);
}

/// Leaves weights to the last output, and to one at random in each of the other equal `stretches`.
void starve_outputs(const Network& network, Index stretches, HostTensor& w, Noise noise) {
    const Layer& last = network.layers.back();
    for (Index stretch = 0; stretch < stretches; ++stretch) {
        const Index begin = stretch * last.outputs / stretches;
        const Index end = (stretch + 1) * last.outputs / stretches;
        const Index fed = end == last.outputs ? end - 1 : noise.integer(stretch, begin, end - 1);
        for (Index unit = begin; unit < end; ++unit) {
            for (Index input = 0; unit != fed && input < last.inputs; ++input)
                w.set(last.weight(unit, input), 0);
        }
    }
}

/// What the last layer's weights are divided by. A long chain magnifies a few directions, and so returns
/// errors as many outputs do.
double last_damping(const Network& network) {
    return network.is_training && is_deep(network) ? 8 : 1;
}

/// Of a layer's uniform weights.
double weight_range(const Network& network, const Layer& layer) {
    double deviation = network.hidden > steady_layers ? 1 : gain(layer.activation);
    if (&layer == &network.layers.back()) deviation /= last_damping(network);
    // The cap keeps a chain of very narrow layers within f16's range.
    return std::min(1.0, deviation * std::sqrt(3 / static_cast<double>(layer.inputs)));
}

/// Inputs and targets have a mean, so that gradients grow with the batch instead of cancelling.
void fill_real(const Network& network, Index fed, Tensors& inputs, Noise noise) {
    inputs.at("x").generate([x = noise.stream("x")](Index at) { return x.uniform(at, -0.75, 1.25); });
    HostTensor& w = inputs.at("w");
    const Noise weights = noise.stream("w");
    for (const Layer& layer : network.layers) {
        const double range = weight_range(network, layer);
        for (Index at = layer.first_weight; at < layer.first_weight + layer.inputs * layer.outputs; ++at)
            w.set(at, weights.uniform(at, -range, range));
    }
    starve_outputs(network, fed, w, noise.stream("fed"));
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
}

/// Bounded hidden layers, or many, hide the levels from the last activation, so its own weights must be
/// large.
void saturate_last(const Network& network, HostTensor& w) {
    if (network.hidden == 0 || !is_smooth(network.last) ||
        !(is_deep(network) || is_smooth(network.activation)))
        return;
    const double boost = (is_deep(network) ? 256 : 64) * last_damping(network);
    const Layer& last = network.layers.back();
    for (Index unit = 0; unit < last.outputs; unit += 2) {
        for (Index input = 0; input < last.inputs; ++input) {
            const double weight = w[last.weight(unit, input)];
            // A deep network's samples may all point one way, so chance would reach only one end.
            const double aimed = std::copysign(weight, unit % 4 == 0 ? 1 : -1);
            w.set(last.weight(unit, input), boost * (is_deep(network) ? aimed : weight));
        }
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

/// Whether random weights may leave a layer with no effect that stands out from the bounds.
bool needs_paths(const Network& network, const Capacity& capacity) {
    // With fewer bits than f16, a single dense layer widens the bounds as much as several do there.
    const bool is_coarse = capacity.throughout().significand_bits < format_of(DType::f16).significand_bits;
    const bool can_die = network.last == Activation::relu && network.outputs < few_units;
    return is_deep(network) || (network.hidden > 0 && (network.width < few_units || can_die || is_coarse));
}

bool can_keep_few_samples(const Network& network) {
    return network.batch > few_samples && network.keeps_zero();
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

/// Each trial costs a reference, so only these cases get a whole one for the values of trained models.
bool is_small(const Network& network) {
    return network.batch * network.weight_count <= Index{1} << 27 &&
           network.batch * (network.inputs + network.unit_count) <= Index{1} << 21;
}

/// Sums over the batch are exact only in f32, and once they are scaled only f32 is sure to hold them.
bool has_exact_trial(const Case& problem, const Network& network, const Capacity& capacity) {
    const auto is_narrow_sum = [&](const TensorSpec& spec) {
        return network.is_training && spec.is_written() &&
               !format_of(spec.dtype).holds(format_of(DType::f32));
    };
    return has_exact_data(network, capacity) && std::ranges::none_of(problem.tensors, is_narrow_sum);
}

}  // namespace

std::vector<Trial> trials(const Case& problem, const Promise& promise) {
    const Network network(problem);
    const Capacity exact_capacity = Capacity::of(problem, promise);
    const Capacity capacity = Capacity::of(problem, without_tf32_factors(promise));
    std::vector<Trial> list;
    const auto add_hard = [&](const char* name, Index count = 1) {
        add_series(list, trial_for(problem, capacity, {name, Trial::Kind::hard}), count);
    };
    const bool has_exact = has_exact_trial(problem, network, exact_capacity);
    if (has_exact) list.push_back(trial_for(problem, exact_capacity, {"exact", Trial::Kind::exact}));
    if (!has_exact && !capacity.has_narrow_sums()) list.push_back({"outliers", Trial::Kind::hard});
    // Sums of the other trials' gradients would overflow f16, or stall.
    const bool needs_small_sums = network.is_training && capacity.has_narrow_sums();
    if (!needs_small_sums) list.push_back({"saturated", Trial::Kind::hard});
    if (needs_small_sums && !has_exact && can_keep_few_samples(network)) add_hard("few-samples");
    // Without a trial of few terms, narrow sums need all the room that they can get.
    const bool has_only_long_sums = needs_small_sums && network.hidden > 0 && !network.keeps_zero();
    if (needs_paths(network, capacity) || has_only_long_sums) add_hard("paths");
    if (fed_outputs(network) < network.outputs) add_hard("fan-out");
    if (is_small(network)) add_hard("trained");
    add_hard("thin", thin_trials(network, capacity));
    if (network.is_training && !(has_exact && exact_data_reaches_every_tile(network, exact_capacity)))
        add_hard("mirrored", mirrored_trials(network, capacity));
    list.push_back({"real", Trial::Kind::real});
    return list;
}

Tensors make_inputs(const Case& problem, const Trial& trial, Noise noise) {
    const Network network(problem);
    Tensors inputs = allocate_inputs(problem);
    const Capacity capacity = Capacity::of(problem, trial);
    if (trial.kind == Trial::Kind::exact) {
        fill_exact(network, capacity, inputs, noise);
        return inputs;
    }
    const auto [tagged_series, number] = place_in_series(trial);
    const std::string_view series = plain_name(tagged_series);
    const bool needs_small_sums = network.is_training && capacity.has_narrow_sums();
    if (series == "mirrored") {
        fill_mirrored(network, capacity, number, inputs, noise);
        return inputs;
    }
    const bool is_thin = series == "thin";
    fill_real(network, is_thin ? network.outputs : fed_outputs(network), inputs, noise);
    if (is_thin) thin_out(network, capacity, number, fed_outputs(network), inputs.at("w"));
    if (series == "trained") {
        prune(network, inputs, noise.stream("pruned"));
        // Through many layers, the error that is allowed could itself overflow.
        if (!is_deep(network)) enlarge_samples(network, capacity, inputs, noise.stream("enlarged"));
    }
    if (series == "saturated") {
        if (!is_small(network)) prune_units(network, inputs);
        saturate(network, inputs);
        saturate_last(network, inputs.at("w"));
    }
    if (series == "paths") lay_paths(network, !needs_small_sums, inputs, noise.stream("paths"));
    if (series == "fan-out") {
        const Index fed = std::min(network.outputs, widest_fan_out * network.width);
        lay_fan_out(network, fed, inputs, noise.stream("paths"));
        starve_outputs(network, fed, inputs.at("w"), noise.stream("fed"));
    }
    if (needs_small_sums && can_keep_few_samples(network)) keep_few_samples(network, inputs);
    if (series == "outliers") {
        add_cancelling_products(network, inputs);
        if (network.is_training) add_outlying_targets(inputs);
    }
    return inputs;
}

}  // namespace nnbench::mlp
