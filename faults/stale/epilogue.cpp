#include "faults/stale/epilogue.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include <fmt/format.h>

#include "kernels/common/programs.hpp"

namespace nnbench {
namespace {

enum class Flaw {
    shared_times_zero,
    shared_maximum,
    shared_minimum,
    output_maximum,
    workspace_minimum,
    replay
};

struct StaleFault {
    const char* name;
    Flaw flaw;
    FaultKind kind;
    const char* description;
};

constexpr auto stale_faults = std::to_array<StaleFault>({
    {"shared-times-zero", Flaw::shared_times_zero, FaultKind::stale_shared,
     "masks unwritten shared memory by multiplying"},
    {"shared-maximum", Flaw::shared_maximum, FaultKind::stale_shared,
     "takes a maximum with unwritten shared memory"},
    {"shared-minimum", Flaw::shared_minimum, FaultKind::stale_shared,
     "takes a minimum with unwritten shared memory"},
    {"output-maximum", Flaw::output_maximum, FaultKind::stale_output,
     "takes a maximum with what its output held before"},
    {"workspace-minimum", Flaw::workspace_minimum, FaultKind::stale_output,
     "takes a minimum with workspace that it did not write"},
    {"replay", Flaw::replay, FaultKind::replay, "keeps its answer in shared memory, and gives it again"},
});

Planned plan_with_epilogue(const Kernel& right, const std::string& tensor, Flaw flaw, const Case& problem,
                           const DeviceInfo& device) {
    // These agree with epilogue.slang.
    constexpr Index threads = 64;
    constexpr Index earlier_bytes = 512;

    Planned plan = right.plan(problem, device);
    if (!plan) return plan;
    const Index count = std::min(problem.tensor(tensor).elements(), threads);
    const BufferRef earlier = workspace(round_up(plan->workspace_bytes, 256));
    plan->workspace_bytes = earlier.offset + earlier_bytes;
    plan->steps.emplace(plan->steps.begin(), Copy{{tensor}, earlier, count * size_of(problem.dtype)});
    plan->steps.emplace_back(
        Launch{.program = slang_program("faults/stale/epilogue", problem.dtype, {std::to_underlying(flaw)}),
               .arguments = {BufferRef{tensor}, earlier, static_cast<std::int32_t>(count), 0.0F},
               .grid = {device.compute_units, 1, 1}});
    return plan;
}

}  // namespace

void add_stale_faults(Registry& registry, std::string_view family, const Kernel& right,
                      const std::string& tensor, Role role) {
    for (const StaleFault& fault : stale_faults) {
        // What state held before is no stale value.
        if (fault.flaw == Flaw::output_maximum && role == Role::state) continue;
        registry.faults.push_back(
            {.kernel = {.name = fmt::format("fault.{}-{}", family, fault.name),
                        .operations = right.operations,
                        .plan = std::bind_front(plan_with_epilogue, right, tensor, fault.flaw)},
             .kind = fault.kind,
             .description = fault.description});
    }
}

}  // namespace nnbench
