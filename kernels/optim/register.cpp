#include <utility>

#include <fmt/format.h>

#include "harness/core/registry.hpp"
#include "kernels/common/programs.hpp"
#include "kernels/optim/arguments.hpp"

namespace nnbench {
namespace optim {
namespace {

struct Tiling {
    Index threads = 0;
    Index depth = 0;  ///< Runs of four elements for each thread.
};

Planned plan_step(Tiling tiling, const Case& problem, const DeviceInfo& device) {
    const Settings settings = settings_of(problem);
    const Index rule = std::to_underlying(settings.rule);
    const Index threads = std::min<Index>(tiling.threads, device.max_workgroup_size);
    Launch launch{
        .program =
            device.api == Api::vulkan
                ? slang_program("kernels/optim/vulkan/step", problem.dtype, {rule, threads, tiling.depth})
                : hip_program("kernels/optim/hip/step.hip", "step", problem.dtype,
                              {{"RULE", rule}, {"THREADS", threads}, {"DEPTH", tiling.depth}}),
        .arguments = step_arguments(settings),
        .grid = folded_grid(ceil_div(settings.count, 4 * threads * tiling.depth), device),
        .workgroup = {threads, 1, 1}};
    return Plan{.steps = {std::move(launch)}};
}

}  // namespace
}  // namespace optim

void register_kernels_optim(Registry& registry) {
    for (const Api api : {Api::vulkan, Api::hip}) {
        for (const optim::Tiling tiling : {optim::Tiling{256, 1}, {1024, 1}, {256, 2}, {128, 4}}) {
            registry.add(
                {.name = fmt::format("{}.vector-{}x{}", to_string(api), tiling.threads, tiling.depth),
                 .operations = {"sgd", "adam", "lion"},
                 .api = api,
                 .plan = std::bind_front(optim::plan_step, tiling)});
        }
    }
}

}  // namespace nnbench
