#include "kernels/conv/hip/stencil.hpp"

#include <fmt/format.h>

#include "kernels/conv/channel_window.hpp"

namespace nnbench::conv_hip {

std::expected<Stencil, std::string> Stencil::of(const ConvShape& shape, bool prefers_small_planes) {
    using conv::span;
    constexpr Index longest_span = 32;
    constexpr const char* too_wide = "the filter spans more inputs than fit in registers";
    if (shape.channels_per_group() != 1) return unsupported("needs one input channel a group");
    if (shape.taps() > 81) return unsupported("more than 81 taps do not fit in registers");

    const bool last = shape.layout == Layout::last;
    const bool paired = last && shape.filters_per_group() == 1 && shape.taps() <= 27;
    const Index lanes = paired ? widest_dividing(shape.k, 2) : 1;
    const auto& [depth, height, width] = shape.axes;
    std::array<Index, 3> tile{depth.filter > 1 ? 4 : 1, 4 / lanes, 4};
    // With channels first, whole vectors are loaded, so that a plane of inputs takes more registers.
    if (!last && prefers_small_planes && depth.filter > 1 && depth.out >= 8) tile = {8, 2, 4};

    for (int axis = 0; axis < 3; ++axis) {
        const ConvAxis& along = shape.axes[axis];
        if (span(along, 1) > longest_span) return unsupported(too_wide);
        while (tile[axis] / 2 >= along.out || span(along, tile[axis]) > longest_span) tile[axis] /= 2;
    }

    // A plane of inputs lives in registers, and the whole tile is unrolled.
    const auto plane = [&] { return span(height, tile[1]) * span(width, tile[2]) * lanes; };
    const auto products = [&] { return tile[0] * tile[1] * tile[2] * lanes * shape.taps(); };
    while (plane() > 96 && tile[1] * tile[2] > 1) tile[tile[1] > 1 ? 1 : 2] /= 2;
    while (products() > 2048 && tile[0] > 1) tile[0] /= 2;
    if (plane() > 192) return unsupported(too_wide);
    return Stencil{lanes, tile};
}

Index Stencil::tiles(const ConvShape& shape) const {
    Index count = shape.n;
    for (const int axis : {0, 1, 2}) count *= ceil_div(shape.axes[axis].out, tile[axis]);
    return count;
}

Macros Stencil::macros() const {
    return {{"LANES", lanes}, {"TILE_D", tile[0]}, {"TILE_H", tile[1]}, {"TILE_W", tile[2]}};
}

std::string Stencil::note() const {
    return fmt::format("{}x{}x{} outputs of {} channels a thread", tile[0], tile[1], tile[2], lanes);
}

}  // namespace nnbench::conv_hip
