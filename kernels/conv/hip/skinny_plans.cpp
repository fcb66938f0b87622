#include <algorithm>
#include <bit>

#include <fmt/format.h>

#include "kernels/conv/hip/plans.hpp"

namespace nnbench::conv_hip {

Planned plan_skinny(const Job& job, const DeviceInfo& device) {
    constexpr Index threads = 128;
    constexpr Index most_lanes = 32;
    constexpr Index most_loads = 16;
    const ConvShape& shape = job.shape;
    if (!job.is_matrix_product()) return unsupported(not_matrix_product);
    const Index outputs = job.pixels() * shape.k;
    if (outputs > (Index{1} << 25) / shape.c) return unsupported("is for up to 2^25 products");

    const Index vector = widest_dividing(shape.c, 16 / size_of(job.dtype));
    const Index vectors = shape.c / vector;
    if (vectors > most_lanes * most_loads) return unsupported("the reduction does not fit in registers");
    const Index lanes = std::min(
        static_cast<Index>(std::bit_ceil(static_cast<std::size_t>(ceil_div(vectors, 2)))), most_lanes);
    // A larger tile halves the loads, which pays once there are threads enough.
    const Index tile = outputs > 4096 && ceil_div(vectors, lanes) <= most_loads / 2 ? 2 : 1;
    const Index tiles = ceil_div(job.pixels(), tile) * ceil_div(shape.k, tile);
    return Plan{.steps = {conv_launch("skinny", job, {{"TILE", tile}, {"LANES", lanes}, {"VECTOR", vector}},
                                      job.arguments(), ceil_div(tiles * lanes, threads), device, threads)},
                .note = fmt::format("{}x{} outputs on {} lanes", tile, tile, lanes),
                .variants = {fmt::format("{}x{} tiles", tile, tile)}};
}

}  // namespace nnbench::conv_hip
