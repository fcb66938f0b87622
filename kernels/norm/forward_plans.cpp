#include <algorithm>

#include "kernels/common/programs.hpp"
#include "kernels/norm/arguments.hpp"
#include "kernels/norm/plans.hpp"
#include "kernels/norm/slab_tiling.hpp"

namespace nnbench::norm {
namespace {

/// A count, a mean and a sum of squares.
constexpr Index moments_bytes = 12;
/// Up to here the second pass of a slab merges the chunks' moments, which saves a launch.
constexpr Index most_chunks_merged_late = 64;

Launch merge_launch(const Case& problem, const DeviceInfo& device, Index chunks) {
    const Shape shape = shape_of(problem);
    const Index threads = std::clamp<Index>(reduction::power_of_two_above(ceil_div(chunks, 2)),
                                            device.subgroup_size, reduction::most_threads(device, 512));
    return {
        .program =
            device.api == Api::vulkan
                ? slang_program("kernels/norm/vulkan/merge", {device.subgroup_size, threads})
                : hip_program("kernels/norm/hip/merge.hip", "merge", DType::f32, {{"THREADS", threads}}),
        .arguments = {workspace(), tensor_or_null(problem, "mean"), BufferRef{"rstd"}, shape.total_groups(),
                      static_cast<std::int32_t>(chunks), form_bits(problem), static_cast<float>(shape.eps)},
        .grid = folded_grid(shape.total_groups(), device),
        .full_subgroups = true,
        .workgroup = {threads, 1, 1}};
}

}  // namespace

Plan plan_generic(const Case& problem, const DeviceInfo& device) {
    const Shape shape = shape_of(problem);
    const std::int32_t lanes = reduction::wide_team_lanes(shape.group_size(), device);
    std::vector<Argument> arguments = generic_arguments(problem, {}, lanes);
    arguments.emplace_back(static_cast<float>(shape.eps));
    return {.steps = {reduction::tree_launch({"norm", "generic", "normalise", problem.dtype}, device,
                                             shape.total_groups(), lanes, std::move(arguments))}};
}

reduction::Tiled tile_forward(const Case& problem, const DeviceInfo& device,
                              const reduction::Budget& budget) {
    const Shape shape = shape_of(problem);
    if (budget.slab_bytes == 0 && !shape.has_contiguous_groups())
        return unsupported("needs groups that are contiguous");
    if (budget.rows > 1 && shape.groups > 1) return unsupported("needs rows that share gamma and beta");
    reduction::Tiled tiling =
        budget.slab_bytes > 0
            ? tile_slabs(problem, device, budget)
            : reduction::tile_rows(shape.total_groups(), shape.group_size(), problem.dtype, device, budget);
    if (tiling && tiling->is_split && tiling->chunks == 1)
        return unsupported("a group fits one workgroup, so there is nothing to split");
    return tiling;
}

Plan plan_tiled(const Case& problem, const DeviceInfo& device, const reduction::Tiling& tiling) {
    using reduction::Phase;
    const Shape shape = shape_of(problem);
    const bool merges_late = tiling.has_slabs && tiling.is_split && tiling.chunks <= most_chunks_merged_late;
    reduction::Sizes sizes{{"FORM", form_bits(problem)}};
    if (tiling.has_slabs) {
        sizes.emplace_back("MERGES_LATE", merges_late);
    } else {
        sizes.insert(sizes.end(), {{"GROUPS", shape.groups},
                                   {"GROUP_CHANNELS", shape.group_channels()},
                                   {"CHANNEL_RUN", shape.channels_last ? 1 : shape.spatial}});
    }
    const auto launch = [&](Phase phase) {
        return reduction::tiled_launch(
            {"norm", tiling.has_slabs ? "slabs" : "rows", "normalise", problem.dtype}, device, tiling, phase,
            sizes,
            tensors_then(problem,
                         {tiling.is_split ? Argument(workspace()) : Argument(std::int64_t{0}),
                          static_cast<std::uint32_t>(tiling.tiles),
                          static_cast<std::uint32_t>(shape.total_groups()), static_cast<float>(shape.eps)}));
    };
    if (!tiling.is_split) return reduction::tiled_plan(tiling, {launch(Phase::whole)}, 0);
    Plan plan = reduction::tiled_plan(tiling, {launch(Phase::measure)},
                                      shape.total_groups() * tiling.chunks * moments_bytes);
    if (merges_late) {
        plan.variants.back() = "chunks merged late";
    } else {
        plan.steps.emplace_back(merge_launch(problem, device, tiling.chunks));
    }
    plan.steps.emplace_back(launch(Phase::apply));
    return plan;
}

}  // namespace nnbench::norm
