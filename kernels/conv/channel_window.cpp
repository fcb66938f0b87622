#include "kernels/conv/channel_window.hpp"

#include <algorithm>

namespace nnbench::conv {

ChannelWindow ChannelWindow::of(const ConvShape& shape, Index slice_filters, Index block_slices) {
    const Index block = slice_filters * block_slices;
    const Index group_filters = shape.filters_per_group();
    const auto first_octet = [&](Index filter) {
        return filter / group_filters * shape.channels_per_group() / 8;
    };
    // Groups, octets and blocks line up again after this many filters.
    const Index period = 8 * group_filters * block;
    ChannelWindow window;
    for (Index first = 0; first < std::min(shape.k, period); first += slice_filters) {
        const Index groups = ceil_div(std::min(first + slice_filters, shape.k), group_filters);
        const Index end = ceil_div(groups * shape.channels_per_group(), 8);
        window.octets = std::max(window.octets, end - first_octet(first));
        window.furthest = std::max(window.furthest, first_octet(first) - first_octet(first / block * block));
    }
    return window;
}

const char* why_not_small_groups(const ConvShape& shape) {
    const auto is_near = [](const ConvAxis& axis) { return std::max(span(axis, 1), axis.stride) <= 64; };
    if (shape.layout != Layout::last) return "needs channels last";
    if (shape.channels_per_group() > 32) return "needs at most 32 channels a group";
    if (!std::ranges::all_of(shape.axes, is_near)) return "needs a filter and a stride within 64 inputs";
    return nullptr;
}

}  // namespace nnbench::conv
