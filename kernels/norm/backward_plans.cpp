#include <algorithm>

#include "kernels/norm/arguments.hpp"
#include "kernels/norm/plans.hpp"
#include "kernels/norm/slab_tiling.hpp"

namespace nnbench::norm {
namespace {

/// The kernels' `Sums`.
constexpr Index sums_bytes = 8;

/// Whether each row has all the channels, once.
bool is_layer_shape(const Shape& shape) {
    return shape.groups == 1 && shape.spatial == 1;
}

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

/// One launch of sum_partials.*.
struct Summation {
    BufferRef partials;
    Argument weighted;
    std::optional<Argument> plain;
    Index totals = 0;
    Index parts = 0;
    bool totals_last = false;
    std::int32_t step = 1;
};

Launch summation_launch(const Summation& sum, const DeviceInfo& device) {
    const std::int32_t lanes = reduction::team_lanes(
        sum.parts, device, sum.totals_last ? teams_side_by_side(sum.totals, sums_bytes) : 1);
    Launch launch = reduction::tree_launch(
        {"norm", "sum_partials", "sum_partials"}, device, sum.totals, lanes,
        {sum.partials, sum.weighted, sum.plain.value_or(std::int64_t{0}), sum.totals, sum.parts,
         std::int32_t{sum.totals_last}, lanes, sum.step, std::int32_t{sum.plain.has_value()}});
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
    if (is_layer_shape(shape))
        return reduction::tile_rows(shape.samples, shape.channels, problem.dtype, device, budget);
    if (shape.channels_last || !budget.is_split)
        return unsupported("needs channels first, and more than one position");
    return reduction::tile_rows(shape.samples * shape.channels, shape.spatial, problem.dtype, device, budget);
}

Plan plan_tiled_backward(const Case& problem, const DeviceInfo& device, const reduction::Tiling& tiling) {
    using reduction::Phase;
    const Shape shape = shape_of(problem);
    const Form form = form_of(problem);
    reduction::Source source{"norm", "slabs_backward", "backward", problem.dtype};
    reduction::Sizes sizes{{"FORM", form_bits(problem)}};
    reduction::Tiling launched = tiling;
    Index rows = shape.total_groups();
    Index channel_parts = shape.samples * tiling.chunks;
    Index group_parts = tiling.chunks;
    if (is_layer_shape(shape)) {
        source.stem = "rows_backward";
        launched.tiles = persistent_workgroups(tiling, device);
        // One for each team.
        channel_parts = launched.tiles / tiling.chunks * tiling.tile_rows / (tiling.held / tiling.depth);
    } else if (!tiling.has_slabs) {
        source.stem = "planes_backward";
        sizes.insert(sizes.end(), {{"GROUPS", shape.groups}, {"GROUP_CHANNELS", shape.group_channels()}});
        rows = shape.samples * shape.channels;
        group_parts *= shape.group_channels();
    }

    const Index split_groups = tiling.is_split ? shape.total_groups() : 0;
    const Index group_partials = form.has_gamma ? channel_parts * shape.channels * sums_bytes : 0;
    const Index group_sums = group_partials + split_groups * group_parts * sums_bytes;
    const auto launch = [&](Phase phase) {
        const auto part = [](bool is_used, Index offset) {
            return is_used ? Argument(workspace(offset)) : Argument(std::int64_t{0});
        };
        Launch made = reduction::tiled_launch(
            source, device, launched, phase, sizes,
            tensors_then(problem,
                         {BufferRef{"dx"}, part(form.has_gamma, 0), part(tiling.is_split, group_partials),
                          part(tiling.is_split, group_sums), static_cast<std::uint32_t>(launched.tiles),
                          static_cast<std::uint32_t>(rows)}));
        made.overlaps_previous = phase == Phase::apply && tiling.has_slabs && device.has(feature::clusters);
        return made;
    };

    Plan plan = reduction::tiled_plan(tiling, {launch(tiling.is_split ? Phase::measure : Phase::whole)},
                                      group_sums + split_groups * sums_bytes);
    if (launched.tiles < tiling.tiles) plan.variants.emplace_back("several turns");
    if (tiling.is_split) {
        plan.steps.emplace_back(summation_launch({.partials = workspace(group_partials),
                                                  .weighted = workspace(group_sums),
                                                  .plain = workspace(group_sums + sums_bytes / 2),
                                                  .totals = split_groups,
                                                  .parts = group_parts,
                                                  .step = 2},
                                                 device));
        plan.steps.emplace_back(launch(Phase::apply));
    }
    if (form.has_gamma) {
        Summation channels{.partials = workspace(),
                           .weighted = BufferRef{"dgamma"},
                           .totals = shape.channels,
                           .parts = channel_parts,
                           .totals_last = true};
        if (form.has_beta) channels.plain = BufferRef{"dbeta"};
        plan.steps.emplace_back(summation_launch(channels, device));
    }
    return plan;
}

}  // namespace nnbench::norm
