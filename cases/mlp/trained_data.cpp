#include "cases/mlp/trained_data.hpp"

#include <algorithm>

#include "references/mlp/reference.hpp"

namespace nnbench::mlp {
namespace {

/// Each kind of unit comes once in this many, and so meets every lane of a vector.
constexpr Index unit_period = 7;

/// Whole blocks of zeros, which a kernel may skip.
bool is_in_second_quarter(Index at, Index size) {
    return size >= 4 && at >= size / 4 && at < size / 2;
}

void zero_where(HostTensor& tensor, const auto& is_zero) {
    // The product keeps the sign, as a mask does.
    tensor.generate([&](Index at) { return is_zero(at) ? 0 * tensor[at] : tensor[at]; });
}

}  // namespace

void prune_units(const Network& network, Tensors& inputs) {
    HostTensor& w = inputs.at("w");
    for (const Layer& layer : network.layers) {
        for (Index unit = 0; unit < layer.outputs; ++unit) {
            const Index kind = layer.outputs < 4 ? 0 : unit % unit_period;
            const bool is_empty = kind == 1 || kind == 4;
            for (Index input = 0; input < layer.inputs; ++input) {
                const bool is_unused = layer.inputs >= 4 && input % unit_period == 3;
                if (is_empty || is_unused) w.set(layer.weight(unit, input), 0);
            }
            if (!network.has_bias) continue;
            if (kind == 1 || kind == 2) inputs.at("b").set(layer.first_bias + unit, 0);
            if (kind == 5 && layer.activation != Activation::identity)
                inputs.at("b").set(layer.first_bias + unit, -30);
        }
    }
}

void prune(const Network& network, Tensors& inputs, Noise noise) {
    enum class Empty { x, biases, last_layer };
    const auto empty = static_cast<Empty>(noise.stream("empty").integer(0, 0, 9));
    prune_units(network, inputs);
    zero_where(inputs.at("x"), [&, zeros = noise.stream("x")](Index at) {
        return empty == Empty::x || is_in_second_quarter(at / network.inputs, network.batch) ||
               at % network.inputs % unit_period == 2 || zeros.integer(at, 0, 4) == 0;
    });
    HostTensor& w = inputs.at("w");
    zero_where(w, [&, zeros = noise.stream("w")](Index at) {
        return (empty == Empty::last_layer && at >= network.layers.back().first_weight) ||
               zeros.integer(at, 0, 7) == 0;
    });
    for (const Layer& layer : network.layers) {
        for (Index unit = 0; layer.inputs >= 32 && unit < layer.outputs / 2; ++unit) {
            for (Index input = layer.inputs / 4; input < layer.inputs / 2; ++input)
                w.set(layer.weight(unit, input), 0);
        }
    }
    if (network.has_bias) zero_where(inputs.at("b"), [&](Index) { return empty == Empty::biases; });
    if (!network.is_training) return;
    HostTensor& target = inputs.at("target");
    target.generate([&, kinds = noise.stream("target")](Index at) {
        const Index kind = kinds.integer(at, 0, 3);
        return kind == 0 ? 0 : kind == 1 ? -target[at] : target[at];
    });
}

void enlarge_samples(const Network& network, const Capacity& capacity, Tensors& inputs, Noise noise) {
    // In training they drown the other samples, so only some cases get them. Their products overflow f16
    // sums.
    if (network.is_training && (capacity.has_narrow_sums() || noise.integer(0, 0, 1) == 0)) return;
    const double largest = capacity.throughout().largest;
    // The loss and the gradients sum products of two such values.
    const double top = std::min(0.75 * largest, network.is_training ? 0x1p48 : HUGE_VAL);
    const bool has_wider_sums = capacity.sums.largest / 2 > largest;
    const auto peak = [&](const Peaks& peaks) {
        return std::max({peaks.value, has_wider_sums ? 0 : peaks.partial_sum, 4 * peaks.feedback});
    };

    const Tensors before = inputs;
    HostTensor& x = inputs.at("x");
    const auto is_chosen = [&, shift = noise.integer(1, 0, 4)](Index sample) {
        return (sample + shift) % 5 == 0;
    };
    // Multiplies the chosen samples, or with a factor of 0 restores them.
    const auto rescale = [&](const auto& factor_of) {
        const auto update = [&](const char* name, Index columns, const auto& changed) {
            inputs.at(name).generate([&, &original = before.at(name)](Index at) {
                const double factor = is_chosen(at / columns) ? factor_of(at / columns) : 0;
                return factor == 0 ? original[at] : changed(at, factor);
            });
        };
        update("x", network.inputs, [&](Index at, double factor) { return factor * x[at]; });
        if (!network.is_training) return;
        // Targets follow the outputs, which keeps the deltas smaller.
        HostTensor& target = inputs.at("target");
        write_outputs(network, inputs, target);
        update("target", network.outputs,
               [&](Index at, double) { return 0.875 * target[at] + before.at("target")[at]; });
    };
    // Biases and saturation make the first guess inexact, so it aims low.
    for (const double aim : {top / 16, top * 0.9}) {
        const auto peaks = sample_peaks(network, inputs);
        rescale([&](Index sample) { return peak(peaks[sample]) > 0 ? aim / peak(peaks[sample]) : 0; });
    }
    const auto peaks = sample_peaks(network, inputs);
    rescale([&](Index sample) { return peak(peaks[sample]) <= top ? 1 : 0; });
}

}  // namespace nnbench::mlp
