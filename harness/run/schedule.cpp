#include "harness/run/schedule.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "harness/io/host_memory.hpp"
#include "harness/verify/guarded_buffer.hpp"

namespace nnbench {
namespace {

double host_memory() {
    static const double bytes = host_memory_bytes();
    return bytes;
}

/// The most that the checks keep on the host at once.
double host_bytes(const Case& problem, bool timed) {
    // An expected value and its bound. A sample of them is small.
    const double reference_bytes = is_sampled(problem) ? 0 : sizeof(double) + sizeof(float);
    double expectation = 0;
    double outputs = 0;
    double largest_input = 0;
    for (const TensorSpec& spec : problem.tensors) {
        const auto bytes = static_cast<double>(spec.bytes());
        if (spec.is_read()) expectation += bytes;
        if (spec.is_written()) {
            expectation += reference_bytes * static_cast<double>(spec.elements());
            outputs += bytes;
        } else {
            largest_input = std::max(largest_input, bytes);
        }
    }
    // The expectations of two steps and of the timed sample, two runs' outputs, and an input that is read
    // back.
    return ((problem.operation->next_step(problem) ? 2 : 1) + (timed ? 1 : 0)) * expectation + 2 * outputs +
           largest_input + problem.reference_bytes;
}

}  // namespace

double host_share(const Case& problem) {
    return host_bytes(problem, false) / host_memory();
}

std::optional<std::string> find_misfit(const Case& problem, const DeviceInfo& device, bool timed) {
    double on_device = 0;
    for (const TensorSpec& spec : problem.tensors) {
        if (GuardedBuffer::room(spec) > device.max_buffer_bytes) {
            return fmt::format(
                "its tensor {} needs {} bytes, and the device's largest buffer is {}, guard bands included",
                spec.name, spec.bytes(), device.max_buffer_bytes);
        }
        // Timing keeps a second copy of the inputs and the state.
        on_device += static_cast<double>(spec.bytes()) * (timed && spec.is_read() ? 2 : 1);
    }
    // A CPU device's memory is the host's too.
    const double on_host = host_bytes(problem, timed) + (device.is_cpu ? on_device : 0);
    constexpr double usable = 0.9;
    if (on_device > usable * static_cast<double>(device.memory_bytes)) {
        return fmt::format("it needs {:.1f} GB of the device's {:.1f} GB of memory", on_device / 1e9,
                           static_cast<double>(device.memory_bytes) / 1e9);
    }
    if (on_host > usable * host_memory())
        return fmt::format("checking it needs {:.1f} GB of the host's {:.1f} GB of memory", on_host / 1e9,
                           host_memory() / 1e9);
    return std::nullopt;
}

std::optional<std::string> find_obstacle(const Kernel& kernel, const Case& problem, const Device& device,
                                         bool timed) {
    const Adapter* adapter = device.adapter(kernel.api);
    if (adapter == nullptr)
        return fmt::format("{} does not reach this device; see `nnbench devices`", to_string(kernel.api));
    if (auto misfit = find_misfit(problem, adapter->info, timed)) return misfit;
    if (const Planned plan = plan_within_limits(kernel, problem, adapter->info); !plan) return plan.error();
    return std::nullopt;
}

Schedule make_schedule(const Device& device, std::span<const SelectedCase> cases, const Filter& filter,
                       const Registry& registry, const EdgeCases& edge, bool timed) {
    Schedule schedule{.device = &device};
    for (const SelectedCase& selected : cases) {
        const Case& problem = selected.problem;
        const std::string id = problem.id();
        ScheduledCase scheduled{.problem = &problem};
        for (const Kernel* kernel : registry.kernels_for(*problem.operation)) {
            const bool took_form = kernel->earlier_form && takes_form(*kernel->earlier_form, problem);
            if (!filter.selects(id, kernel->name) || (!takes_form(*kernel, problem) && !took_form)) continue;
            if (!problem.stands_in_for.empty() && !edge.is_for(id, *kernel)) continue;
            if (device.adapter(kernel->api) == nullptr && kernel->is_builtin) continue;
            if (auto obstacle = find_obstacle(*kernel, problem, device, timed)) {
                scheduled.unsupported_kernels.push_back(kernel);
                scheduled.unsupported.push_back(
                    blank_result(problem, *kernel, device, Verdict::unsupported, std::move(*obstacle)));
            } else {
                scheduled.kernels.push_back(kernel);
            }
        }
        if (!scheduled.kernels.empty() || !scheduled.unsupported.empty())
            schedule.cases.push_back(std::move(scheduled));
    }
    return schedule;
}

}  // namespace nnbench
