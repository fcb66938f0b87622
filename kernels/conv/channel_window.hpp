#pragma once

#include "references/conv/shape.hpp"

namespace nnbench::conv {

/// Kernels for small groups cut the filters into equal slices, whatever the groups. Each slice reads a window
/// of the channels, and a workgroup takes a block of slices. Sizes count octets: eight channels.
struct ChannelWindow {
    Index octets = 0;    ///< Of the widest window.
    Index furthest = 0;  ///< From the start of a block's first window to the start of its last.

    static ChannelWindow of(const ConvShape& shape, Index slice_filters, Index block_slices);
};

/// The inputs along an axis under this many outputs.
constexpr Index span(const ConvAxis& axis, Index outputs) {
    return (outputs - 1) * axis.stride + (axis.filter - 1) * axis.dilation + 1;
}

/// Why the shape is not one for those kernels, or null.
const char* why_not_small_groups(const ConvShape& shape);

}  // namespace nnbench::conv
