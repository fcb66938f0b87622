#include "kernels/norm/tiling.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include <fmt/format.h>

#include "harness/core/plan.hpp"

namespace nnbench::norm {
namespace {

using Chosen = std::expected<Tiling, std::string>;

constexpr Index vector_bytes = 16;
/// Offsets within a group or a tile are 32-bit, and run a little past its end.
constexpr Index max_span = Index{1} << 30;
constexpr Index max_portable_cluster = 8;
constexpr Index most_chunks_merged_late = 64;

Index power_of_two_below(Index value) {
    return static_cast<Index>(std::bit_floor(static_cast<std::uint64_t>(value)));
}

/// A tiling whose groups are `steps` vectors deep for one workgroup's threads, shared out among chunks and
/// rounds.
Chosen share_out(Index steps, const DeviceInfo& device, const Budget& budget) {
    Index chunks = ceil_div(steps, budget.depth * budget.rounds);
    if (budget.is_split && chunks == 1)
        return unsupported("a group fits one workgroup, so there is nothing to split");
    if (!budget.is_split) {
        chunks = power_of_two_above(chunks);
        if (chunks > (device.has(feature::clusters) ? max_portable_cluster : 1))
            return unsupported("a group is too large for it to hold");
    }
    const Index rounds = ceil_div(steps, chunks * budget.depth);
    const Index depth = ceil_div(steps, chunks * rounds);
    return Tiling{.depth = depth,
                  .held = depth * budget.rows,
                  .rounds = rounds,
                  .chunks = chunks,
                  .is_split = budget.is_split};
}

Chosen tile_rows(const Shape& shape, Index width, const DeviceInfo& device, const Budget& budget) {
    if (shape.group_size() > max_span) return unsupported("a group has more than 2^30 elements");
    const Index vectors = shape.group_size() / width;
    // Four lanes keep each load to whole sectors of memory.
    const Index lanes = std::min(std::max(power_of_two_above(ceil_div(vectors, budget.depth)),
                                          std::min<Index>(4, power_of_two_above(vectors))),
                                 most_threads(device, budget.threads));
    Chosen tiling = share_out(ceil_div(vectors, lanes), device, budget);
    if (!tiling) return tiling;
    tiling->source = "rows";
    tiling->threads = std::max(lanes, std::min<Index>(128, most_threads(device, budget.threads)));
    tiling->tiles = ceil_div(shape.total_groups(), tiling->threads / lanes * budget.rows) * tiling->chunks;
    tiling->sizes = {{"ROW_LENGTH", shape.group_size()},
                     {"CHANNEL_RUN", shape.channels_last ? 1 : shape.spatial},
                     {"LANES", lanes},
                     {"ROWS", budget.rows}};
    return tiling;
}

/// The fewest groups that fill whole vectors and `wanted` channels, or failing that the most within `limit`
/// channels. Zero if there is no such slab.
Index groups_in_slab(const Shape& shape, Index width, Index wanted, Index limit) {
    Index best = 0;
    for (Index groups = 1; groups <= shape.groups && groups * shape.group_channels() <= limit; ++groups) {
        if (shape.groups % groups != 0 || groups * shape.group_channels() % width != 0) continue;
        best = groups;
        if (groups * shape.group_channels() >= wanted) break;
    }
    return best;
}

Chosen tile_slabs(const Shape& shape, DType dtype, Index width, const DeviceInfo& device,
                  const Budget& budget) {
    const Index threads = most_threads(device, budget.threads);
    const Index slab_groups =
        groups_in_slab(shape, width, budget.slab_bytes / size_of(dtype), threads * width);
    if (slab_groups == 0) return unsupported("a group's channels are wider than its workgroup");
    const Index across = slab_groups * shape.group_channels() / width;
    // A power of two tends to fill whole subgroups and whole tiles, which then need no masks.
    const Index most_down = budget.is_split ? power_of_two_below(threads / across) : threads / across;
    // A small group takes fewer threads rather than fewer vectors in each, down to a few waves.
    const Index down =
        std::min({most_down, shape.spatial, std::max(ceil_div(shape.spatial, budget.depth), 128 / across)});
    const Index parts = width / std::gcd(width, shape.group_channels());
    if (shape.spatial > max_span || shape.channels > max_span / (down * budget.depth * budget.rounds))
        return unsupported("a tile spans more than 2^30 elements");
    Chosen tiling = share_out(ceil_div(shape.spatial, down), device, budget);
    if (!tiling) return tiling;
    // The parts' moments, then each group's statistics and its moments from each of a cluster's workgroups.
    const Index shared_bytes =
        8 * down * across * parts + slab_groups * (8 + 12 * (budget.is_split ? 1 : tiling->chunks));
    if (shared_bytes > std::min<Index>(device.shared_memory_bytes, 48 << 10))
        return unsupported(fmt::format("needs {} bytes of shared memory", shared_bytes));
    tiling->source = "slabs";
    tiling->merges_late = budget.is_split && tiling->chunks <= most_chunks_merged_late;
    tiling->threads = round_up(across * down, device.subgroup_size);
    tiling->tiles = shape.total_groups() / slab_groups * tiling->chunks;
    const Index merge_lanes =
        power_of_two_below(std::clamp<Index>(tiling->threads / slab_groups, 1, device.subgroup_size));
    tiling->sizes = {{"SPATIAL", shape.spatial},
                     {"ACROSS", across},
                     {"DOWN", down},
                     {"ROUNDS", tiling->rounds},
                     {"PARTS", parts},
                     {"SLAB_GROUPS", slab_groups},
                     {"MERGE_LANES", merge_lanes},
                     {"MERGES_LATE", tiling->merges_late}};
    return tiling;
}

}  // namespace

Index power_of_two_above(Index value) {
    return static_cast<Index>(std::bit_ceil(static_cast<std::uint64_t>(value)));
}

Index most_threads(const DeviceInfo& device, Index wanted) {
    // Vulkan also limits the subgroups in a workgroup that asks for full ones: lavapipe to 32.
    return power_of_two_below(
        std::min<Index>({wanted, device.max_workgroup_size, 32 * device.subgroup_size}));
}

Chosen choose_tiling(const Shape& shape, DType dtype, const DeviceInfo& device, const Budget& budget) {
    const bool uses_slabs = budget.slab_bytes > 0;
    if (uses_slabs && (!shape.channels_last || shape.spatial == 1))
        return unsupported("needs channels last, and more than one position");
    if (!uses_slabs && !shape.has_contiguous_groups()) return unsupported("needs groups that are contiguous");
    if (device.subgroup_size > std::min<Index>(128, most_threads(device, budget.threads)))
        return unsupported("its workgroups are smaller than a subgroup");
    // HIP narrows its vectors to suit the shape.
    const Index full_width = vector_bytes / size_of(dtype);
    const Index width = std::gcd(full_width, uses_slabs ? shape.channels : shape.group_size());
    if (device.api == Api::vulkan && width != full_width) {
        return unsupported(fmt::format("needs {} that is a multiple of {}",
                                       uses_slabs ? "a channel count" : "a group size", full_width));
    }
    Chosen tiling = uses_slabs ? tile_slabs(shape, dtype, width, device, budget)
                               : tile_rows(shape, width, device, budget);
    if (!tiling) return tiling;
    if (std::max(tiling->tiles, shape.total_groups()) > max_span)
        return unsupported("has more than 2^30 groups or tiles");
    tiling->width = width;
    return tiling;
}

}  // namespace nnbench::norm
