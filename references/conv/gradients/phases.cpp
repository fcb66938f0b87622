#include "references/conv/gradients/phases.hpp"

#include <algorithm>
#include <numeric>

#include "references/conv/indexing.hpp"

namespace nnbench {

DgradPhases::DgradPhases(const ConvShape& shape) : shape_(shape), forward_(shape) {
    std::swap(forward_.c, forward_.k);
    for (int number = 0; number < 3; ++number) {
        const ConvAxis& axis = shape.axes[number];
        const Index common = std::gcd(axis.stride, axis.dilation);
        const Index phases = std::min(axis.stride / common, axis.filter);
        for (Index tap = 0; tap < phases; ++tap) phases_[number][tap * axis.dilation % axis.stride] = tap;
        forward_.k *= phases;

        ConvAxis& own = forward_.axes[number];
        own = {.in = axis.out, .filter = ceil_div(axis.filter, phases), .dilation = axis.dilation / common};
        const Index reach = (own.filter - 1) * own.dilation;
        own.out = std::max(ceil_div(axis.in, axis.stride), own.in - reach);
        own.pad = (own.out + reach - own.in) / 2;
        own.pad_end = own.out + reach - own.in - own.pad;
    }
}

std::optional<Index> DgradPhases::phase_at(Index position) const {
    if (std::ranges::count(shape_.axes, 1, &ConvAxis::stride) == 3) return 0;
    const ConvPoint point = point_at(shape_, &ConvAxis::in, position);
    Index phase = 0;
    for (int number = 0; number < 3; ++number) {
        const ConvAxis& axis = shape_.axes[number];
        const auto found = phases_[number].find((point[number] + axis.pad) % axis.stride);
        if (found == phases_[number].end()) return std::nullopt;
        phase = phase * std::ssize(phases_[number]) + found->second;
    }
    return phase;
}

Index DgradPhases::forward_index(Index w_index) const {
    const auto [filter, channel, position] = ConvIndexing::of_w(shape_).place(w_index);
    ConvPoint tap = point_at(shape_, &ConvAxis::filter, position);
    Index own_filter = filter / shape_.filters_per_group() * shape_.channels_per_group() + channel;
    for (int number = 0; number < 3; ++number) {
        const Index phases = std::ssize(phases_[number]);
        own_filter = own_filter * phases + tap[number] % phases;
        tap[number] /= phases;
    }
    return ConvIndexing::of_w(forward_).index(own_filter, filter % shape_.filters_per_group(),
                                              position_of(forward_, &ConvAxis::filter, tap));
}

}  // namespace nnbench
