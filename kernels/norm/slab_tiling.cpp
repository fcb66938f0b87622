#include "kernels/norm/slab_tiling.hpp"

#include <algorithm>
#include <numeric>

#include <fmt/format.h>

#include "harness/core/plan.hpp"
#include "references/norm/form.hpp"
#include "references/norm/shape.hpp"

namespace nnbench::norm {
namespace {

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

}  // namespace

reduction::Tiled tile_slabs(const Case& problem, const DeviceInfo& device, const reduction::Budget& budget) {
    using reduction::max_span, reduction::power_of_two_below;
    const Shape shape = shape_of(problem);
    if (!shape.channels_last || shape.spatial == 1)
        return unsupported("needs channels last, and more than one position");
    const auto width =
        reduction::vector_width(shape.channels, "a channel count", problem.dtype, device, budget);
    if (!width) return unsupported(width.error());
    const Index threads = reduction::most_threads(device, budget.threads);
    const Index slab_groups =
        groups_in_slab(shape, *width, budget.slab_bytes / size_of(problem.dtype), threads * *width);
    if (slab_groups == 0) return unsupported("a group's channels are wider than its workgroup");
    const Index across = slab_groups * shape.group_channels() / *width;
    // A power of two tends to fill whole subgroups and whole tiles, which then need no masks.
    const Index most_down = budget.is_split ? power_of_two_below(threads / across) : threads / across;
    // A small group takes fewer threads rather than fewer vectors in each, down to a few waves.
    const Index down =
        std::min({most_down, shape.spatial, std::max(ceil_div(shape.spatial, budget.depth), 128 / across)});
    const Index parts = *width / std::gcd(*width, shape.group_channels());
    if (shape.spatial > max_span || shape.channels > max_span / (down * budget.depth * budget.rounds))
        return unsupported("a tile spans more than 2^30 elements");
    reduction::Tiled tiling = reduction::share_out(ceil_div(shape.spatial, down), device, budget);
    if (!tiling) return tiling;
    tiling->width = *width;
    tiling->threads = round_up(across * down, device.subgroup_size);
    tiling->tiles = shape.total_groups() / slab_groups * tiling->chunks;
    if (std::max(tiling->tiles, shape.total_groups()) > max_span)
        return unsupported("has more than 2^30 groups or tiles");
    if (budget.must_fill_device && 2 * tiling->tiles < 3 * Index{device.compute_units})
        return unsupported("has too few tiles to fill the device");

    // The threads' summaries, then each group's from each of a cluster's workgroups, and their barriers.
    const Index cluster = budget.is_split ? 1 : tiling->chunks;
    const Index shared_bytes =
        (cluster > 1 ? 16 : 0) + (form_of(problem).is_backward
                                      ? 64 * (tiling->threads + 2) + slab_groups * 8 * cluster
                                      : 8 * down * across * parts + slab_groups * (8 + 12 * cluster));
    if (shared_bytes > std::min<Index>(device.shared_memory_bytes, 48 << 10))
        return unsupported(fmt::format("needs {} bytes of shared memory", shared_bytes));
    const Index merge_lanes =
        power_of_two_below(std::clamp<Index>(tiling->threads / slab_groups, 1, device.subgroup_size));
    tiling->sizes = {{"GROUPS", shape.groups},
                     {"GROUP_CHANNELS", shape.group_channels()},
                     {"SPATIAL", shape.spatial},
                     {"ACROSS", across},
                     {"DOWN", down},
                     {"ROUNDS", tiling->rounds},
                     {"PARTS", parts},
                     {"SLAB_GROUPS", slab_groups},
                     {"MERGE_LANES", merge_lanes}};
    return tiling;
}

}  // namespace nnbench::norm
