#include <algorithm>

#include "kernels/norm/arguments.hpp"
#include "kernels/norm/plans.hpp"
#include "kernels/norm/slab_tiling.hpp"

namespace nnbench::norm {
namespace {

/// The kernels' `Sums`.
constexpr Index sums_bytes = 8;

/// Teams for neighbouring totals read whole sectors of memory between them.
Index teams_side_by_side(Index totals, Index element_bytes) {
    return std::min(32 / element_bytes, reduction::power_of_two_above(totals));
}

/// The workgroups of rows_backward.* that fill the device, with as many turns for each.
Index persistent_workgroups(const reduction::Tiling& tiling, const DeviceInfo& device) {
    // A cluster lies within one of the GPU's partitions, which leaves some multiprocessors over.
    const bool has_wide_clusters = !tiling.is_split && tiling.chunks > 2;
    const Index units = has_wide_clusters ? device.compute_units * 15 / 16 : device.compute_units;
    const Index row_tiles = tiling.tiles / tiling.chunks;
    const Index turns = ceil_div(row_tiles, std::max<Index>(units * tiling.resident() / tiling.chunks, 1));
    return ceil_div(row_tiles, turns) * tiling.chunks;
}

/// How far slabs_backward.hip prefetches, or zero. With much more of the cache, tiles leave it before their
/// turn.
Index tiles_ahead(const reduction::Tiling& tiling, DType dtype, const DeviceInfo& device) {
    const bool can_prefetch = device.api == Api::hip && device.architecture.starts_with("sm_");
    if (!can_prefetch || !tiling.has_slabs || tiling.is_split) return 0;
    const Index tile_bytes = 2 * tiling.threads * tiling.depth * tiling.width * size_of(dtype);
    const Index ahead =
        std::min(device.cache_bytes / 6 / tile_bytes, device.compute_units * tiling.resident());
    return ahead < tiling.tiles ? ahead : 0;
}

/// What the tiles leave in the workspace: so many parts of the sums of each channel, and of each group.
struct Partials {
    Index channels = 0;  ///< Zero without gamma.
    Index channel_parts = 0;
    Index groups = 0;  ///< Zero unless the reduction is split.
    Index group_parts = 0;

    [[nodiscard]] Index group_offset() const { return channels * channel_parts * sums_bytes; }
    [[nodiscard]] Index total_offset() const { return group_offset() + groups * group_parts * sums_bytes; }
    [[nodiscard]] Index bytes() const { return total_offset() + groups * sums_bytes; }

    /// The kernels' pointers to the two, and to the groups' totals, and then the rest.
    [[nodiscard]] std::vector<Argument> then(std::initializer_list<Argument> rest) const {
        const auto pointer = [](Index count, Index offset) {
            return count > 0 ? Argument(workspace(offset)) : Argument(std::int64_t{0});
        };
        std::vector<Argument> arguments{pointer(channels, 0), pointer(groups, group_offset()),
                                        pointer(groups, total_offset())};
        arguments.insert(arguments.end(), rest);
        return arguments;
    }
};

Launch summation_launch(const Case& problem, const DeviceInfo& device, const Partials& partials) {
    const Index threads = reduction::tree_threads(device);
    const std::int32_t channel_lanes = reduction::team_lanes(
        partials.channel_parts, device, teams_side_by_side(partials.channels, sums_bytes));
    const std::int32_t group_lanes = reduction::team_lanes(partials.group_parts, device);
    const Index workgroups = ceil_div(partials.channels, threads / channel_lanes) +
                             ceil_div(partials.groups, threads / group_lanes);
    Launch launch = reduction::tree_launch(
        {"norm", "sum_partials", "sum_partials"}, device, workgroups, threads,
        partials.then({tensor_or_null(problem, "dgamma"), tensor_or_null(problem, "dbeta"), partials.channels,
                       partials.channel_parts, partials.groups, partials.group_parts, channel_lanes,
                       group_lanes, form_bits(problem)}));
    launch.overlaps_previous = device.has(feature::clusters);
    return launch;
}

}  // namespace

Plan plan_generic_backward(const Case& problem, const DeviceInfo& device) {
    const Shape shape = shape_of(problem);
    const auto launch = [&](const char* entry, std::vector<Argument> outputs, Index teams,
                            std::int32_t lanes) {
        return reduction::tree_launch({"norm", "generic_backward", entry, problem.dtype, entry}, device,
                                      teams, lanes, generic_arguments(problem, std::move(outputs), lanes));
    };
    Plan plan{.steps = {launch("input_gradient", {BufferRef{"dx"}}, shape.total_groups(),
                               reduction::team_lanes(shape.group_size(), device))}};
    if (!form_of(problem).has_gamma) return plan;
    const Index spacing =
        shape.channels_last ? teams_side_by_side(shape.channels, size_of(problem.dtype)) : 1;
    plan.steps.emplace_back(launch("affine_gradient", {BufferRef{"dgamma"}, tensor_or_null(problem, "dbeta")},
                                   shape.channels,
                                   reduction::team_lanes(shape.samples * shape.spatial, device, spacing)));
    return plan;
}

reduction::Tiled tile_backward(const Case& problem, const DeviceInfo& device,
                               const reduction::Budget& budget) {
    const Shape shape = shape_of(problem);
    if (budget.slab_bytes > 0) return tile_slabs(problem, device, budget);
    if (shape.is_layer())
        return reduction::tile_rows(shape.samples, shape.channels, problem.dtype, device, budget);
    return reduction::tile_rows(shape.samples * shape.channels, shape.spatial, problem.dtype, device, budget);
}

Plan plan_tiled_backward(const Case& problem, const DeviceInfo& device, const reduction::Tiling& tiling) {
    using reduction::Phase;
    const Shape shape = shape_of(problem);
    reduction::Source source{"norm", "slabs_backward", "backward", problem.dtype};
    reduction::Sizes sizes{{"FORM", form_bits(problem)}};
    reduction::Tiling launched = tiling;
    Index rows = shape.total_groups();
    Partials partials{.channels = form_of(problem).has_gamma ? shape.channels : 0,
                      .channel_parts = shape.samples * tiling.chunks,
                      .groups = tiling.is_split ? shape.total_groups() : 0,
                      .group_parts = tiling.chunks};
    const Index ahead = tiles_ahead(tiling, problem.dtype, device);
    if (shape.is_layer()) {
        source.stem = "rows_backward";
        launched.tiles = persistent_workgroups(tiling, device);
        partials.channel_parts = launched.tiles / tiling.chunks * tiling.teams;
    } else if (!tiling.has_slabs) {
        source.stem = "planes_backward";
        sizes.insert(sizes.end(), {{"GROUPS", shape.groups}, {"GROUP_CHANNELS", shape.group_channels()}});
        rows = shape.samples * shape.channels;
        partials.group_parts *= shape.group_channels();
    } else if (device.api == Api::hip) {
        sizes.emplace_back("TILES_AHEAD", ahead);
    }
    std::vector<Argument> arguments =
        partials.then({static_cast<std::uint32_t>(launched.tiles), static_cast<std::uint32_t>(rows)});
    arguments.insert(arguments.begin(), BufferRef{"dx"});
    const auto launch = [&](Phase phase) {
        Launch made =
            reduction::tiled_launch(source, device, launched, phase, sizes, tensors_then(problem, arguments));
        made.overlaps_previous = phase == Phase::apply && tiling.has_slabs && device.has(feature::clusters);
        return made;
    };

    Plan plan = reduction::tiled_plan(tiling, {launch(tiling.is_split ? Phase::measure : Phase::whole)},
                                      partials.bytes());
    if (partials.bytes() > 0) plan.steps.emplace_back(summation_launch(problem, device, partials));
    if (tiling.is_split) plan.steps.emplace_back(launch(Phase::apply));
    if (launched.tiles < tiling.tiles) plan.variants.emplace_back("several turns");
    if (ahead > 0) plan.variants.emplace_back("prefetches");
    return plan;
}

}  // namespace nnbench::norm
