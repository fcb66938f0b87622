#include "cases/mlp/mirrored_data.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "cases/mlp/path_data.hpp"
#include "cases/trial_series.hpp"
#include "references/mlp/reference.hpp"

namespace nnbench::mlp {
namespace {

/// How many times wider than in f16 the bounds on a sample's values are.
Index coarseness(const Capacity& capacity) {
    return std::max<Index>(2048 / capacity.throughout().integer_range(), 1);
}

/// As many residuals as leave the bounds well below one of them.
Index most_residuals(const Network& network, const Capacity& capacity) {
    if (capacity.has_narrow_sums()) return capacity.sums.integer_range() < 2048 ? 6 : 24;
    return (network.hidden <= 2 ? 2048 : 1024) / (coarseness(capacity) > 1 ? 4 * coarseness(capacity) : 2);
}

/// They lie just below this power of two, where rounding takes the smallest share.
double residual_size(const Network& network, const Capacity& capacity) {
    // The sum of their squares must fit.
    if (capacity.has_narrow_sums()) return 32;
    // A sigmoid leaves the padding with rounding errors, which one residual must outweigh.
    const double size =
        network.keeps_zero()
            ? 1024
            : static_cast<double>((network.batch <= 8192 ? 1024 : 8192) * coarseness(capacity));
    return std::min(size, power_of_two_in(capacity.throughout().largest) / 4);
}

/// The x of `count` pairs, and then of padding. The pairs are much alike, so that none is a small term.
double x_of_pair(Noise noise, Index at, Index inputs, Index count) {
    return at < count * inputs ? noise.uniform(at, 0.75, 1) : 0;
}

/// The pair of each of a trial's `count` samples. The first half are in order and the second is shuffled, so
/// that neither one tile nor the same tile of each split holds whole pairs. An odd one out is in the middle.
std::vector<Index> pair_up(Index count, Noise noise) {
    const Index pairs = ceil_div(count, 2);
    std::vector<Index> pair_of(count);
    std::iota(pair_of.begin(), pair_of.begin() + pairs, 0);
    for (Index at = 0; at < count - pairs; ++at) {
        pair_of[pairs + at] = at;
        // Within thirds, which keeps the two of a pair apart.
        const Index third = ceil_div(pairs, 3);
        std::swap(pair_of[pairs + at], pair_of[pairs + noise.integer(at, at / third * third, at)]);
    }
    return pair_of;
}

}  // namespace

Index mirrored_trials(const Network& network, const Capacity& capacity) {
    const Index short_batch = 32 / coarseness(capacity);
    if (network.batch < 2 ||
        (network.batch <= short_batch && network.batch * network.outputs <= 8 * short_batch))
        return 0;
    // In narrow sums, no residual that they can carry outweighs the errors of much padding.
    if (capacity.has_narrow_sums() && !network.keeps_zero() && network.batch > 1024) return 0;
    // The reference skips the padding, but a kernel cannot. So past 8 trials the aim is a tile of 64.
    const Index most = most_residuals(network, capacity);
    const Index wanted = std::max(std::min<Index>(Deal::hands_for(network.batch, most), 8),
                                  Deal::hands_for(network.batch, most, 63));
    const Index work =
        network.batch * std::max({Index{16}, network.inputs + network.outputs, network.weight_count / 256});
    return std::min({wanted, std::max<Index>((Index{1} << 28) / work, 1), Index{128}});
}

void fill_mirrored(const Network& network, const Capacity& capacity, Index trial, Tensors& inputs,
                   Noise noise) {
    const Index most = most_residuals(network, capacity);
    const Deal deal(network.batch, mirrored_trials(network, capacity), most);
    const Index count = deal.size(trial);
    const Index pairs = ceil_div(count, 2);
    // The loss is a sum over the outputs too, so few samples have several residuals each.
    const Index each = std::clamp<Index>(most / count, 1, ceil_div(network.outputs, pairs));
    const double last_scale = std::min(0.5, static_cast<double>(network.width) / static_cast<double>(each));
    lay_path_weights(network, last_scale, inputs, noise.stream("paths"));
    // Each output returns as much to the hidden layers as the others.
    const Layer& last = network.layers.back();
    for (Index at = last.first_weight; at < network.weight_count; ++at)
        inputs.at("w").set(at, last_scale * noise.uniform(at, 0.6, 0.7) / static_cast<double>(last.inputs));

    // The outputs of each pair and of the padding, from a short batch at the start of x.
    HostTensor& x = inputs.at("x");
    const Noise x_noise = noise.stream("x");
    Network distinct = network;
    distinct.batch = pairs + 1;
    for (Index at = 0; at < distinct.batch * network.inputs; ++at)
        x.set(at, x_of_pair(x_noise, at, network.inputs, pairs));
    HostTensor y({.dtype = network.dtype, .shape = {distinct.batch, network.outputs}});
    write_outputs(distinct, inputs, y);

    HostTensor& target = inputs.at("target");
    std::ranges::fill(x.bytes(), std::byte{});
    target.generate([&](Index at) { return y[pairs * network.outputs + at % network.outputs]; });
    const Noise sizes = noise.stream("residuals");
    const std::vector<Index> pair_of = pair_up(count, noise.stream("pairs"));
    for (Index number = 0; number < count; ++number) {
        const Index sample = deal.term(trial, number);
        const Index pair = pair_of[number];
        for (Index input = 0; input < network.inputs; ++input)
            x.set(sample * network.inputs + input,
                  x_of_pair(x_noise, pair * network.inputs + input, network.inputs, pairs));
        for (Index output = 0; output < network.outputs; ++output)
            target.set(sample * network.outputs + output, y[pair * network.outputs + output]);
        // Neighbours have the same sign, so that those in one tile do not cancel.
        const double size = (number < pairs ? 1 : -1) * residual_size(network, capacity);
        for (Index slot = pair; slot < pairs * each; slot += pairs) {
            const Index spread = slot * std::max(network.outputs, pairs * each) / (pairs * each);
            const Index output = network.outputs - 1 - (spread + trial) % network.outputs;
            target.set(sample * network.outputs + output, size * sizes.uniform(slot, 0.92, 0.96));
        }
    }
}

}  // namespace nnbench::mlp
