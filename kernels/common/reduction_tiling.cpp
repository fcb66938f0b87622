#include "kernels/common/reduction_tiling.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include <fmt/format.h>

#include "harness/core/plan.hpp"

namespace nnbench::reduction {

Index Tiling::resident() const {
    constexpr Index multiprocessor_registers = 65'536;
    return std::clamp<Index>(multiprocessor_registers / (threads * registers), 1, 16);
}

Tiled tile_rows(Index rows, Index length, DType dtype, const DeviceInfo& device, const Budget& budget) {
    const auto width = vector_width(length, "a row or group size", dtype, device, budget);
    if (!width) return unsupported(width.error());
    if (length > max_span) return unsupported("a row or group has more than 2^30 elements");
    const Index vectors = length / *width;
    const Index threads = most_threads(device, budget.threads);
    // Four lanes keep each load to whole sectors of memory.
    const Index lanes = std::min(std::max(power_of_two_above(ceil_div(vectors, budget.depth)),
                                          std::min<Index>(4, power_of_two_above(vectors))),
                                 threads);
    Tiled tiling = share_out(ceil_div(vectors, lanes), device, budget);
    if (!tiling) return tiling;
    tiling->width = *width;
    tiling->threads = std::max(lanes, std::min<Index>(128, threads));
    tiling->teams = tiling->threads / lanes;
    tiling->tiles = ceil_div(rows, tiling->teams * budget.rows) * tiling->chunks;
    if (std::max(tiling->tiles, rows) > max_span) return unsupported("has more than 2^30 rows or tiles");
    tiling->sizes = {{"ROW_LENGTH", length}, {"LANES", lanes}, {"ROWS", budget.rows}};
    return tiling;
}

Tiled first_tiling(std::span<const Budget> budgets, const std::function<Tiled(const Budget&)>& tile) {
    for (const Budget& budget : budgets.first(budgets.size() - 1)) {
        if (Tiled tiling = tile(budget)) return tiling;
    }
    return tile(budgets.back());
}

std::expected<Index, std::string> vector_width(Index length, std::string_view name, DType dtype,
                                               const DeviceInfo& device, const Budget& budget) {
    if (device.subgroup_size > std::min<Index>(128, most_threads(device, budget.threads)))
        return unsupported("its workgroups are smaller than a subgroup");
    // HIP narrows its vectors to suit the shape.
    constexpr Index vector_bytes = 16;
    const Index full_width = vector_bytes / size_of(dtype);
    if (device.api == Api::vulkan && length % full_width != 0)
        return unsupported(fmt::format("needs {} that is a multiple of {}", name, full_width));
    return std::gcd(full_width, length);
}

Tiled share_out(Index steps, const DeviceInfo& device, const Budget& budget) {
    Index chunks = ceil_div(steps, budget.depth * budget.rounds);
    if (!budget.is_split) {
        chunks = power_of_two_above(chunks);
        if (chunks > (device.has(feature::clusters) ? budget.cluster : 1))
            return unsupported("a row or group is too large for it to hold");
    }
    const Index rounds = ceil_div(steps, chunks * budget.depth);
    const Index depth = ceil_div(steps, chunks * rounds);
    return Tiling{.depth = depth,
                  .rows = budget.rows,
                  .rounds = rounds,
                  .chunks = chunks,
                  .is_split = budget.is_split,
                  .has_slabs = budget.slab_bytes > 0,
                  .registers = budget.vector_registers * depth * budget.rows + budget.other_registers};
}

Index most_threads(const DeviceInfo& device, Index wanted) {
    // Vulkan also limits the subgroups in a workgroup that asks for full ones: lavapipe to 32.
    return power_of_two_below(
        std::min<Index>({wanted, device.max_workgroup_size, 32 * device.subgroup_size}));
}

Index power_of_two_above(Index value) {
    return static_cast<Index>(std::bit_ceil(static_cast<std::uint64_t>(value)));
}

Index power_of_two_below(Index value) {
    return static_cast<Index>(std::bit_floor(static_cast<std::uint64_t>(value)));
}

}  // namespace nnbench::reduction
