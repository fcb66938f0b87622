#include "kernels/norm/plans.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "kernels/common/programs.hpp"

namespace nnbench::norm {
namespace {

enum class Phase { whole, measure, apply };

/// A count, a mean and a sum of squares.
constexpr Index moments_bytes = 12;

std::vector<Argument> tensors_then(std::initializer_list<Argument> rest) {
    std::vector<Argument> arguments;
    for (const char* name : {"x", "gamma", "beta", "y", "mean", "rstd"})
        arguments.emplace_back(BufferRef{name});
    arguments.insert(arguments.end(), rest);
    return arguments;
}

/// How many workgroups should fit a multiprocessor, which sets the registers that each thread may have:
/// those for its vectors, and some to work in. On AMD that launch bound counts waves, so it is left at 1.
Index resident_workgroups(const Tiling& tiling, const DeviceInfo& device) {
    if (!device.architecture.starts_with("sm_")) return 1;
    const Index registers = 4 * tiling.held + 32;
    return std::clamp<Index>(65'536 / (tiling.threads * registers), 1, 16);
}

Program tiled_program(const Case& problem, const DeviceInfo& device, const Tiling& tiling, Phase phase) {
    const Shape shape = shape_of(problem);
    std::vector<std::pair<std::string, Index>> sizes{{"PHASE", std::to_underlying(phase)},
                                                     {"SUBGROUP_SIZE", device.subgroup_size},
                                                     {"THREADS", tiling.threads},
                                                     {"DEPTH", tiling.depth},
                                                     {"CHUNKS", tiling.chunks},
                                                     {"GROUPS", shape.groups},
                                                     {"GROUP_CHANNELS", shape.group_channels()}};
    sizes.insert(sizes.end(), tiling.sizes.begin(), tiling.sizes.end());
    if (device.api == Api::hip) {
        sizes.insert(sizes.end(),
                     {{"WIDTH", tiling.width}, {"RESIDENT", resident_workgroups(tiling, device)}});
        return hip_program(fmt::format("kernels/norm/hip/{}.hip", tiling.source), "normalise", problem.dtype,
                           {sizes.begin(), sizes.end()});
    }
    Program program = slang_program("kernels/norm/vulkan/" + tiling.source, problem.dtype);
    for (const auto& [name, size] : sizes) program.constants.push_back(static_cast<std::uint32_t>(size));
    return program;
}

Launch tiled_launch(const Case& problem, const DeviceInfo& device, const Tiling& tiling, Phase phase) {
    const Shape shape = shape_of(problem);
    const Argument partials = phase != Phase::whole ? Argument(workspace()) : Argument(std::int64_t{0});
    return {.program = tiled_program(problem, device, tiling, phase),
            .arguments = tensors_then({partials, static_cast<std::uint32_t>(tiling.tiles),
                                       static_cast<std::uint32_t>(shape.total_groups()),
                                       static_cast<float>(shape.eps)}),
            .grid = folded_grid(tiling.tiles, device),
            .full_subgroups = true,
            .workgroup = {tiling.threads, 1, 1},
            .cluster = {phase == Phase::whole ? tiling.chunks : 1, 1, 1}};
}

Launch merge_launch(const Shape& shape, const DeviceInfo& device, Index chunks) {
    const Index threads = std::clamp<Index>(power_of_two_above(ceil_div(chunks, 2)), device.subgroup_size,
                                            most_threads(device, 512));
    return {.program =
                device.api == Api::vulkan
                    ? slang_program("kernels/norm/vulkan/merge", {device.subgroup_size, threads})
                    : hip_program("kernels/norm/hip/merge.hip", "merge", DType::f32, {{"THREADS", threads}}),
            .arguments = {workspace(), BufferRef{"mean"}, BufferRef{"rstd"}, shape.total_groups(),
                          static_cast<std::int32_t>(chunks), static_cast<float>(shape.eps)},
            .grid = folded_grid(shape.total_groups(), device),
            .full_subgroups = true,
            .workgroup = {threads, 1, 1}};
}

}  // namespace

Plan plan_generic(const Case& problem, const DeviceInfo& device) {
    constexpr Index elements_each = 8;
    const Shape shape = shape_of(problem);
    const Index threads = device.max_workgroup_size >= 256 ? 256 : 128;
    const Index lanes = std::min(power_of_two_above(ceil_div(shape.group_size(), elements_each)), threads);
    const bool last = shape.channels_last;
    return {
        .steps = {Launch{
            .program = device.api == Api::vulkan
                           ? slang_program("kernels/norm/vulkan/generic", problem.dtype, {threads})
                           : hip_program("kernels/norm/hip/generic.hip", "normalise", problem.dtype,
                                         {{"THREADS", threads}}),
            .arguments = tensors_then({shape.total_groups(), shape.groups, shape.group_channels(),
                                       shape.group_size(), last ? shape.group_channels() : shape.spatial,
                                       last ? shape.channels : shape.spatial, static_cast<std::int32_t>(last),
                                       static_cast<std::int32_t>(lanes), static_cast<float>(shape.eps)}),
            .grid = folded_grid(ceil_div(shape.total_groups(), threads / lanes), device),
            .workgroup = {threads, 1, 1}}}};
}

Plan plan_tiled(const Case& problem, const DeviceInfo& device, const Tiling& tiling) {
    const auto launch = [&](Phase phase) { return tiled_launch(problem, device, tiling, phase); };
    const std::string note = fmt::format("threads={} vectors={} width={} rounds={} chunks={}", tiling.threads,
                                         tiling.held, tiling.width, tiling.rounds, tiling.chunks);
    std::vector<std::string> variants{fmt::format("{} threads", tiling.threads)};
    if (tiling.rounds > 1) variants.emplace_back("several rounds");
    if (tiling.chunks > 1) variants.emplace_back(tiling.merges_late ? "chunks merged late" : "chunks");
    if (!tiling.is_split) return {.steps = {launch(Phase::whole)}, .note = note, .variants = variants};
    const Shape shape = shape_of(problem);
    Plan plan{.steps = {launch(Phase::measure)},
              .workspace_bytes = shape.total_groups() * tiling.chunks * moments_bytes,
              .note = note,
              .variants = variants};
    if (!tiling.merges_late) plan.steps.emplace_back(merge_launch(shape, device, tiling.chunks));
    plan.steps.emplace_back(launch(Phase::apply));
    return plan;
}

}  // namespace nnbench::norm
