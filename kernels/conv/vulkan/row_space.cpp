#include "kernels/conv/vulkan/row_space.hpp"

#include <algorithm>

#include "kernels/conv/vulkan/launch.hpp"

namespace nnbench::conv::vulkan {
namespace {

Index reach(const ConvAxis& axis) {
    return (axis.filter - 1) * axis.dilation;
}

/// The padding after one line and before the next can be the same rows.
Index halo_pitch(const ConvAxis& axis) {
    if (axis.filter == 1) return axis.out;
    return std::max(axis.in + std::max(axis.pad, axis.pad_end), axis.out);
}

/// Or `max_count` + 1, if they are more.
Index count_rows(const ConvShape& shape, const RowSpace& space) {
    Index rows = shape.n * shape.axes[0].out;
    for (const Index factor : {space.strips, space.pitch_height, space.pitch_width})
        rows = std::min(rows * factor, max_count + 1);
    return rows;
}

RowSpace width_halo(const ConvShape& shape) {
    RowSpace space = RowSpace::plain(shape);
    space.pitch_width = halo_pitch(shape.axes[2]);
    space.halo_width = shape.axes[2].filter;
    space.halo_rows = reach(shape.axes[2]);
    space.rows = count_rows(shape, space);
    return space;
}

/// Cuts the width into strips until the filter's height fits in the halo.
std::optional<RowSpace> plane_halo(const ConvShape& shape, Index max_halo_rows) {
    const auto& [depth, height, width] = shape.axes;
    if (height.filter == 1 || height.stride != 1) return std::nullopt;
    RowSpace space = width_halo(shape);
    const Index max_pitch = (max_halo_rows - reach(width)) / reach(height);
    if (space.pitch_width > max_pitch) {
        if (max_pitch <= reach(width)) return std::nullopt;
        space.strips = ceil_div(width.out, max_pitch - reach(width));
        space.strip_width = ceil_div(width.out, space.strips);
        space.pitch_width = space.strip_width + reach(width);
    }
    space.pitch_height = halo_pitch(height);
    space.halo_height = height.filter;
    space.halo_rows += reach(height) * space.pitch_width;
    space.rows = count_rows(shape, space);
    return space;
}

}  // namespace

RowSpace RowSpace::plain(const ConvShape& shape) {
    return {.pitch_height = shape.axes[1].out,
            .pitch_width = shape.axes[2].out,
            .strip_width = shape.axes[2].out,
            .rows = shape.n * shape.out_positions()};
}

std::optional<RowSpace> RowSpace::with_halo(const ConvShape& shape, Index max_halo_rows) {
    if (shape.axes[2].filter > 1 && shape.axes[2].stride != 1) return std::nullopt;
    // A third more rows cost about what the halo saves. A few tiles more cost nothing.
    const Index most_rows = plain(shape).rows * 4 / 3 + 512;
    for (const auto& space : {plane_halo(shape, max_halo_rows), std::optional(width_halo(shape))}) {
        if (space && space->halo_taps() > 1 && space->halo_rows <= max_halo_rows && space->rows <= most_rows)
            return space;
    }
    return std::nullopt;
}

}  // namespace nnbench::conv::vulkan
