#include "kernels/common/reduction_launch.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "harness/core/programs.hpp"

namespace nnbench::reduction {
namespace {

Program reduction_program(const Source& source, const DeviceInfo& device, const Sizes& sizes) {
    if (device.api == Api::hip) {
        return hip_program(fmt::format("kernels/{}/hip/{}.hip", source.family, source.stem),
                           std::string(source.entry), source.dtype.value_or(DType::f32),
                           {sizes.begin(), sizes.end()});
    }
    const std::string path = fmt::format("kernels/{}/vulkan/{}", source.family,
                                         source.shader.empty() ? source.stem : source.shader);
    Program program = source.dtype ? slang_program(path, *source.dtype) : slang_program(path);
    for (const auto& [name, size] : sizes) program.constants.push_back(static_cast<std::uint32_t>(size));
    return program;
}

}  // namespace

Launch tiled_launch(const Source& source, const DeviceInfo& device, const Tiling& tiling, Phase phase,
                    const Sizes& sizes, std::vector<Argument> arguments) {
    Sizes all{{"PHASE", std::to_underlying(phase)},
              {"SUBGROUP_SIZE", device.subgroup_size},
              {"THREADS", tiling.threads},
              {"DEPTH", tiling.depth},
              {"CHUNKS", tiling.chunks}};
    all.insert(all.end(), tiling.sizes.begin(), tiling.sizes.end());
    all.insert(all.end(), sizes.begin(), sizes.end());
    if (device.api == Api::hip) {
        all.emplace_back("WIDTH", tiling.width);
        // It sets the registers that each thread may have. On AMD that launch bound counts waves.
        all.emplace_back("RESIDENT", device.architecture.starts_with("sm_") ? tiling.resident() : 1);
    }
    return {.program = reduction_program(source, device, all),
            .arguments = std::move(arguments),
            .grid = folded_grid(tiling.tiles, device),
            .full_subgroups = true,
            .workgroup = {tiling.threads, 1, 1},
            .cluster = {phase == Phase::whole ? tiling.chunks : 1, 1, 1}};
}

Plan tiled_plan(const Tiling& tiling, std::vector<Step> steps, Index workspace_bytes) {
    Plan plan{.steps = std::move(steps),
              .workspace_bytes = workspace_bytes,
              .note = fmt::format("threads={} vectors={} width={} rounds={} chunks={}", tiling.threads,
                                  tiling.depth * tiling.rows, tiling.width, tiling.rounds, tiling.chunks),
              .variants = {fmt::format("{} threads", tiling.threads)}};
    if (tiling.rounds > 1) plan.variants.emplace_back("several rounds");
    if (tiling.chunks > 1) plan.variants.emplace_back(tiling.is_split ? "chunks" : "clusters");
    return plan;
}

Index tree_threads(const DeviceInfo& device) {
    return device.max_workgroup_size >= 256 ? 256 : 128;
}

std::int32_t team_lanes(Index terms, const DeviceInfo& device, Index spacing) {
    constexpr Index terms_each = 8;
    return static_cast<std::int32_t>(
        std::min(power_of_two_above(ceil_div(terms, terms_each)), tree_threads(device) / spacing));
}

std::int32_t wide_team_lanes(Index terms, const DeviceInfo& device) {
    constexpr Index widest = 1024;
    constexpr Index terms_each = 32;
    return terms >= terms_each * widest && device.max_workgroup_size >= widest ? widest
                                                                               : team_lanes(terms, device);
}

Launch tree_launch(const Source& source, const DeviceInfo& device, Index teams, Index lanes,
                   std::vector<Argument> arguments) {
    const Index threads = std::max(tree_threads(device), lanes);
    return {.program = reduction_program(source, device, {{"THREADS", threads}}),
            .arguments = std::move(arguments),
            .grid = folded_grid(ceil_div(teams, threads / lanes), device),
            .workgroup = {threads, 1, 1}};
}

}  // namespace nnbench::reduction
