#include "harness/core/kernel.hpp"

#include <algorithm>
#include <optional>

#include <fmt/format.h>

#include "harness/core/error.hpp"
#include "harness/core/operation.hpp"

namespace nnbench {
namespace {

Index bound_bytes(const BufferRef& buffer, const Plan& plan, const Case& problem) {
    if (buffer.name == workspace_name) return plan.workspace_bytes - buffer.offset;
    if (!problem.has_tensor(buffer.name)) return 0;
    const TensorSpec& spec = problem.tensor(buffer.name);
    const auto placed = plan.placements.find(buffer.name);
    const Index elements =
        placed == plan.placements.end() ? spec.elements() : placed->second.extent(spec.shape);
    return elements * size_of(spec.dtype) - buffer.offset;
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

/// Leaves in `omits` only the outputs that this case has.
void check_omissions(const Kernel& kernel, const Case& problem, std::vector<std::string>& omits) {
    const std::vector<std::string> may_be_absent = problem.operation->optional_tensors();
    for (const std::string& name : omits) {
        if (problem.has_tensor(name) ? problem.tensor(name).is_optional
                                     : std::ranges::contains(may_be_absent, name))
            continue;
        throw RequestError(fmt::format("{} omits '{}', which is not an optional output of {}", kernel.name,
                                       name, problem.operation->name()));
    }
    std::erase_if(omits, [&](const std::string& name) { return !problem.has_tensor(name); });
}

}  // namespace

bool takes_form(const Kernel& kernel, const Case& problem) {
    if (problem.form.view != View::dense && !kernel.takes_views) return false;
    return std::ranges::all_of(problem.tensors, [&](const TensorSpec& spec) {
        const auto own = kernel.tensor_dtypes.find(spec.name);
        return own == kernel.tensor_dtypes.end() ? !problem.form.dtypes.contains(spec.name)
                                                 : own->second == spec.dtype;
    });
}

Planned plan_within_limits(const Kernel& kernel, const Case& problem, const DeviceInfo& device) {
    if (!std::ranges::contains(kernel.dtypes, problem.dtype))
        return unsupported(fmt::format("does not take {}", to_string(problem.dtype)));
    if (!takes_form(kernel, problem)) return unsupported("holds its tensors in another form");
    Planned plan = kernel.plan(problem, device);
    if (!plan) return plan;
    check_omissions(kernel, problem, plan->omits);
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
