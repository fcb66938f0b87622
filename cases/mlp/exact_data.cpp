#include "cases/mlp/exact_data.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "references/mlp/reference.hpp"

namespace nnbench::mlp {
namespace {

/// Half of what f32 holds: the other half is for the one wide sample that has a gradient.
constexpr double f32_budget = 0x1p23;
constexpr Index max_input = 3;
/// A wide sample's inputs reach max_input * wide_factor, which takes 13 bits.
constexpr Index wide_factor = 2048;

/// The largest integer, with room for a residual. Even f32 keeps to f16's, which leaves room for wide
/// samples.
double integer_limit(const NumberFormat& format) {
    return static_cast<double>(std::min<Index>(format.integer_range(), 2048) - 1);
}

/// The largest sum over the batch.
double sum_budget(const Capacity& capacity) {
    return capacity.has_narrow_sums() ? integer_limit(capacity.sums) : f32_budget;
}

struct Connection {
    Index output = 0;
    Index input = 0;
    double weight = 0;
};

/// Weights of ±1, in `passes` diagonals that each touch every input and output. With no passes there is one
/// short diagonal and no bias, so that nothing grows.
struct SparseNetwork {
    Index passes = 0;
    std::vector<std::vector<Connection>> layers;
    /// Over all inputs within max_input and residuals within 1: the largest value or delta.
    double largest_value = 0;
    /// The same, or the largest product of both.
    double largest = 0;

    [[nodiscard]] bool fits(const Capacity& capacity, double limit) const {
        return largest_value <= integer_limit(capacity.throughout()) && largest <= limit;
    }
};

void find_worst_case(const Network& network, SparseNetwork& sparse) {
    std::vector<double> largest_input;
    std::vector<double> reach(network.inputs, max_input);
    for (std::size_t depth = 0; depth < sparse.layers.size(); ++depth) {
        largest_input.push_back(std::ranges::max(reach));
        std::vector<double> next(network.layers[depth].outputs, sparse.passes > 0 ? 1 : 0);
        for (const Connection& link : sparse.layers[depth]) next[link.output] += reach[link.input];
        reach = std::move(next);
    }
    sparse.largest = sparse.largest_value =
        std::max(std::ranges::max(largest_input), std::ranges::max(reach));
    if (!network.is_training) return;
    reach.assign(network.outputs, 1);
    for (std::size_t depth = sparse.layers.size(); depth-- > 0;) {
        sparse.largest_value = std::max(sparse.largest_value, std::ranges::max(reach));
        sparse.largest =
            std::max(sparse.largest, std::ranges::max(reach) * std::max(largest_input[depth], 1.0));
        std::vector<double> previous(network.layers[depth].inputs);
        for (const Connection& link : sparse.layers[depth]) previous[link.input] += reach[link.output];
        reach = std::move(previous);
    }
}

SparseNetwork connect(const Network& network, Index passes, Noise noise) {
    SparseNetwork sparse{.passes = passes};
    Random random(noise);
    for (const Layer& layer : network.layers) {
        const auto [shorter, longer] = std::minmax(layer.inputs, layer.outputs);
        std::vector<Connection>& links = sparse.layers.emplace_back();
        for (Index pass = 0; pass < std::max<Index>(passes, 1); ++pass) {
            const Index shift = passes > 0 ? random.integer(0, layer.inputs - 1) : 0;
            // More are positive, so that a deep ReLU network stays alive.
            for (Index at = 0; at < (passes > 0 ? longer : shorter); ++at)
                links.push_back(
                    {at % layer.outputs, (at + shift) % layer.inputs, random.chance(0.65) ? 1.0 : -1.0});
        }
    }
    find_worst_case(network, sparse);
    return sparse;
}

/// Terms up to this size leave f32 room for a residual in one sample of every 31.
double limit_for_every_tile(const Network& network) {
    return std::min(integer_limit(format_of(DType::f32)),
                    f32_budget * 30 / static_cast<double>(network.batch));
}

SparseNetwork densest_network(const Network& network, const Capacity& capacity, Noise noise) {
    const double limit = exact_data_reaches_every_tile(network, capacity) ? limit_for_every_tile(network)
                                                                          : integer_limit(capacity.sums);
    for (const Index passes : {16, 8, 4, 3, 2, 1}) {
        SparseNetwork sparse = connect(network, passes, noise);
        if (sparse.fits(capacity, limit)) return sparse;
    }
    return connect(network, 0, noise);
}

}  // namespace

bool has_exact_data(const Network& network, const Capacity& capacity) {
    const auto keeps_integers = [](const Layer& layer) {
        return layer.activation == Activation::identity || layer.activation == Activation::relu;
    };
    if (!std::ranges::all_of(network.layers, keeps_integers)) return false;
    // Only a power of two scales the loss and the gradients without rounding.
    return !network.is_training ||
           (std::has_single_bit(static_cast<std::uint64_t>(network.batch * network.outputs)) &&
            static_cast<double>(network.outputs) <= sum_budget(capacity));
}

bool exact_data_reaches_every_tile(const Network& network, const Capacity& capacity) {
    const double limit = limit_for_every_tile(network);
    if (!network.is_training || capacity.has_narrow_sums() || !has_exact_data(network, capacity) ||
        static_cast<double>(network.outputs) > limit)
        return false;
    // It is not worth a network with hardly any weights.
    return connect(network, 1, Noise(0)).fits(capacity, limit);
}

void fill_exact(const Network& network, const Capacity& capacity, Tensors& inputs, Noise noise) {
    const SparseNetwork sparse = densest_network(network, capacity, noise.stream("w"));
    HostTensor& w = inputs.at("w");
    w.generate([](Index) { return 0; });
    for (std::size_t depth = 0; depth < sparse.layers.size(); ++depth) {
        for (const Connection& link : sparse.layers[depth])
            w.set(network.layers[depth].weight(link.output, link.input), link.weight);
    }
    if (network.has_bias) {
        inputs.at("b").generate(
            [&, b = noise.stream("b")](Index at) { return sparse.passes > 0 ? b.integer(at, -1, 1) : 0; });
    }

    // The first and last inputs are equal, and their weights are large and opposite. The products are too
    // long for a 16-bit sum, and they reach neither a later layer nor a delta.
    const Index end = network.inputs - 1;
    const bool cancels = !capacity.has_narrow_sums() && network.inputs >= 3;
    const double large = 2048 - std::max(capacity.factors.spacing(1024), 1.0);
    for (Index unit = 0; cancels && unit < network.layers[0].outputs; unit += 2) {
        w.set(network.layers[0].weight(unit, 0), large);
        w.set(network.layers[0].weight(unit, end), -large);
    }

    // As many samples have a residual as keep the sums over the batch exact; the last is always one of them.
    // The rest still count, since any error in their outputs is a residual.
    const double each = std::max(sparse.largest, static_cast<double>(network.outputs));
    const auto affordable = static_cast<Index>(sum_budget(capacity) / each);
    const Index stride = ceil_div(network.batch, std::max<Index>(affordable, 1)) | 1;
    const auto has_residual = [&](Index sample) {
        return network.is_training && (network.batch - 1 - sample) % stride == 0;
    };

    const bool has_wide_samples = capacity.throughout().holds(format_of(DType::f32));
    inputs.at("x").generate([&, x = noise.stream("x")](Index at) {
        const Index sample = at / network.inputs;
        const Index input = at % network.inputs;
        if (cancels && (input == 0 || input == end)) return x.integer(at - input, 2, max_input);
        const bool is_wide = has_wide_samples && (sample == 0 || !has_residual(sample));
        const Index limit = is_wide ? max_input * wide_factor : max_input;
        return x.integer(at, -limit * 2 / 3, limit);
    });
    if (!network.is_training) return;

    HostTensor& target = inputs.at("target");
    write_outputs(network, inputs, target);
    target.generate([&, residual = noise.stream("residual")](Index at) {
        return target[at] - (!has_residual(at / network.outputs) ? 0
                             : residual.integer(at, 0, 3) > 0    ? 1
                                                                 : -1);
    });
}

}  // namespace nnbench::mlp
