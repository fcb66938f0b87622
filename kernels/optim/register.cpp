#include <utility>

#include <fmt/format.h>

#include "harness/core/registry.hpp"
#include "kernels/common/programs.hpp"
#include "kernels/optim/arguments.hpp"

namespace nnbench {
namespace optim {
namespace {

Planned plan_step(const Case& problem, const DeviceInfo& device) {
    const Settings settings = settings_of(problem);
    const Index rule = std::to_underlying(settings.rule);
    const Index threads = std::min<Index>(256, device.max_workgroup_size);
    // Runs of four elements for each thread: enough to keep 32 bytes of loads in flight.
    const Index depth = settings.rule == Rule::sgd && size_of(problem.dtype) == 2 ? 2 : 1;
    Launch launch{
        .program = device.api == Api::vulkan
                       ? slang_program("kernels/optim/vulkan/step", problem.dtype, {rule, threads, depth})
                       : hip_program("kernels/optim/hip/step.hip", "step", problem.dtype,
                                     {{"RULE", rule}, {"THREADS", threads}, {"DEPTH", depth}}),
        .arguments = step_arguments(settings),
        .grid = folded_grid(ceil_div(settings.count, 4 * threads * depth), device),
        .workgroup = {threads, 1, 1}};
    return Plan{.steps = {std::move(launch)}};
}

}  // namespace
}  // namespace optim

void register_kernels_optim(Registry& registry) {
    for (const Api api : {Api::vulkan, Api::hip}) {
        registry.add({.name = fmt::format("{}.vector", to_string(api)),
                      .operations = {"sgd", "adam", "lion"},
                      .api = api,
                      .plan = optim::plan_step,
                      .dtypes = every_dtype()});
    }
}

}  // namespace nnbench
