#include "cases/conv/trained_data.hpp"

#include <cmath>

#include "references/conv/indexing.hpp"

namespace nnbench {
namespace {

/// Channels and filters take these parts in turn. Their numbers are prime, so that each meets every lane.
enum class ChannelPart { large_x, dead, large_w, unused, rectified, ordinary, count = 7 };
enum class FilterPart { sparse, empty, copy, only_bias, ordinary, count = 7 };

template <typename Part>
Part part_of(Index number, Noise noise) {
    constexpr auto count = static_cast<Index>(Part::count);
    return static_cast<Part>((number + noise.integer(0, 0, count - 1)) % count);
}

/// Whole blocks of zeros, which a kernel may skip.
bool is_in_block(Index at, Index size, Index least_size) {
    return size >= least_size && at >= size / 2 && at < size - size / 4;
}

/// Calls `change(place, value)` for each element. A filter's channel is counted as in x.
void update(const ConvShape& shape, Tensors& inputs, const char* name, const auto& change) {
    const bool is_w = std::string_view(name) == "w";
    const ConvIndexing indexing = is_w ? ConvIndexing::of_w(shape) : ConvIndexing::of_x(shape);
    HostTensor& tensor = inputs.at(name);
    tensor.generate([&](Index index) {
        ConvIndexing::Place place = indexing.place(index);
        if (is_w) place.channel += place.item / shape.filters_per_group() * shape.channels_per_group();
        return change(place, tensor[index]);
    });
}

}  // namespace

void prune_conv_inputs(const Case& problem, bool empties_outputs, Tensors& inputs, Noise noise) {
    const ConvShape shape = ConvShape::of(problem);
    enum class Empty { none, x, w, bias };
    const auto empty =
        empties_outputs ? static_cast<Empty>(noise.stream("empty").integer(0, 0, 15)) : Empty::none;
    const Noise channels = noise.stream("channels");
    const Noise filters = noise.stream("filters");
    const Noise scattered = noise.stream("scattered");
    // With a single channel, to be dead is to be empty.
    const bool can_die = empties_outputs || shape.channels_per_group() >= 4;
    // A product with zero keeps the sign, as a mask does.
    update(shape, inputs, "x", [&](const ConvIndexing::Place& at, double value) {
        const auto part = part_of<ChannelPart>(at.channel, channels);
        const bool is_zero =
            empty == Empty::x || (empties_outputs && is_in_block(at.item, shape.n, 3)) ||
            (can_die && (part == ChannelPart::dead || is_in_block(at.channel, shape.c, 32))) ||
            (at.item % 2 == 0 && is_in_block(at.position, shape.in_positions(), 16)) ||
            (empties_outputs && part == ChannelPart::rectified && value < 0);
        return is_zero ? 0 * value : value;
    });
    update(shape, inputs, "w", [&](const ConvIndexing::Place& at, double value) {
        const auto part = part_of<FilterPart>(at.item, filters);
        const bool is_empty = part == FilterPart::empty || is_in_block(at.item, shape.k, 32);
        const bool is_pruned =
            part == FilterPart::sparse && (empties_outputs || shape.reduction() >= 64) &&
            scattered.integer((at.item * shape.c + at.channel) * shape.taps() + at.position, 0, 1) == 0;
        const bool is_zero = empty == Empty::w || (empties_outputs && is_empty) || is_pruned ||
                             (can_die && part_of<ChannelPart>(at.channel, channels) == ChannelPart::unused);
        return is_zero ? 0 * value : value;
    });
    if (!shape.bias) return;
    HostTensor& bias = inputs.at("bias");
    bias.generate([&](Index filter) { return empty == Empty::bias || filter % 3 == 1 ? 0 : bias[filter]; });
}

void enlarge_conv_inputs(const Case& problem, const NumberFormat& range, int headroom, Tensors& inputs,
                         Noise noise) {
    const ConvShape shape = ConvShape::of(problem);
    const double large = std::ldexp(1.0, std::ilogb(range.largest / 7) - headroom);
    const Noise channels = noise.stream("channels");
    const Noise filters = noise.stream("filters");
    const auto x_scale = [&](Index channel) {
        const auto part = part_of<ChannelPart>(channel, channels);
        return part == ChannelPart::large_x ? large : part == ChannelPart::large_w ? 1 / large : 1;
    };
    update(shape, inputs, "x",
           [&](const ConvIndexing::Place& at, double value) { return value * x_scale(at.channel); });
    update(shape, inputs, "w", [&](const ConvIndexing::Place& at, double value) -> double {
        const auto part = part_of<FilterPart>(at.item, filters);
        if (part == FilterPart::only_bias) return 0;
        if (part != FilterPart::copy) return value / x_scale(at.channel);
        const bool is_first_large = x_scale(at.channel) > 1 && at.channel % shape.channels_per_group() <
                                                                   std::to_underlying(ChannelPart::count);
        return is_first_large && at.position == shape.taps() / 2 ? 1 : 0;
    });
    if (!shape.bias) return;
    // Of at most 11 bits, since a kernel may add it as one more product.
    const double top_bias =
        std::ldexp(2 - std::max(range.step(), 0x1p-10), std::ilogb(range.largest) - headroom);
    HostTensor& bias = inputs.at("bias");
    bias.generate([&](Index filter) {
        const auto part = part_of<FilterPart>(filter, filters);
        if (part == FilterPart::only_bias) return std::copysign(top_bias, bias[filter]);
        return part == FilterPart::copy ? 0 : bias[filter];
    });
}

}  // namespace nnbench
