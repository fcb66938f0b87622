#pragma once

#include <algorithm>
#include <bit>

#include "harness/core/device.hpp"
#include "references/conv/shape.hpp"

// wgrad has few outputs and a long sum. So its kernels cut the pixels into parts, which leave f32 sums for a
// second launch to add up in a fixed order.
namespace nnbench::conv {

/// Enough to give each compute unit `per_unit` of the `owners`, threads or workgroups, that a part has. No
/// part is much under `least_pixels`, none is empty, and none is longer than the error bounds allow for.
inline Index count_parts(const ConvShape& shape, Index owners, Index per_unit, Index least_pixels,
                         const DeviceInfo& device) {
    const Index pixels = shape.n * shape.out_positions();
    const Index wanted = std::min(per_unit * device.compute_units / owners, pixels / least_pixels);
    return std::max(wanted, ceil_div(pixels, Index{1} << 20));
}

/// How many threads share the parts of one sum: a power of two, up to 32.
inline Index count_ways(Index sums, Index parts, const DeviceInfo& device) {
    const Index wanted = std::min(1024 * Index{device.compute_units} / sums, parts / 4);
    return static_cast<Index>(std::bit_floor(static_cast<std::size_t>(std::clamp<Index>(wanted, 1, 32))));
}

/// dbias is the dw of this shape, if x is all ones.
inline ConvShape bias_as_filters(const ConvShape& shape) {
    ConvShape bias{.n = shape.n, .k = shape.k, .layout = shape.layout};
    bias.axes[2] = {.in = shape.out_positions(), .out = shape.out_positions()};
    return bias;
}

}  // namespace nnbench::conv
