#include "harness/core/kernel.hpp"

#include <optional>

#include <fmt/format.h>

#include "harness/core/operation.hpp"

namespace nnbench {
namespace {

Index bound_bytes(const BufferRef& buffer, const Plan& plan, const Case& problem) {
    if (buffer.name == workspace_name) return plan.workspace_bytes - buffer.offset;
    return problem.has_tensor(buffer.name) ? problem.tensor(buffer.name).bytes() - buffer.offset : 0;
}

std::optional<std::string> exceeded_limit(const Launch& launch, const Plan& plan, const Case& problem,
                                          const DeviceInfo& device) {
    for (std::size_t axis = 0; axis < launch.grid.size(); ++axis) {
        if (launch.grid[axis] > device.max_grid[axis]) {
            return fmt::format("needs {} workgroups on grid axis {}, and the device allows {}",
                               launch.grid[axis], axis, device.max_grid[axis]);
        }
    }
    for (const BufferRef& binding : launch.bindings) {
        if (const Index bytes = bound_bytes(binding, plan, problem); bytes > device.max_binding_bytes) {
            return fmt::format("binds {} bytes of {}, and the device's storage buffer range is {}", bytes,
                               binding.name, device.max_binding_bytes);
        }
    }
    if (launch.dynamic_shared_bytes > device.shared_memory_bytes) {
        return fmt::format("needs {} bytes of shared memory, and the device has {}",
                           launch.dynamic_shared_bytes, device.shared_memory_bytes);
    }
    return std::nullopt;
}

}  // namespace

Planned plan_within_limits(const Kernel& kernel, const Case& problem, const DeviceInfo& device) {
    Planned plan = kernel.plan(problem, device);
    if (!plan) return plan;
    if (auto reason = problem.operation->why_uncheckable(problem, plan->promise))
        return unsupported(std::move(*reason));
    if (plan->workspace_bytes > device.max_buffer_bytes ||
        problem.bytes() + static_cast<double>(plan->workspace_bytes) >
            static_cast<double>(device.memory_bytes)) {
        return unsupported(
            fmt::format("its workspace of {} bytes does not fit the device", plan->workspace_bytes));
    }
    for (const Step& step : plan->steps) {
        const auto* launch = std::get_if<Launch>(&step);
        if (launch == nullptr) continue;
        if (auto reason = exceeded_limit(*launch, *plan, problem, device))
            return unsupported(std::move(*reason));
    }
    return plan;
}

}  // namespace nnbench
