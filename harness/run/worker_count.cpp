#include "harness/run/worker_count.hpp"

#include <algorithm>

namespace nnbench {
namespace {

constexpr int most_workers = 5;
constexpr int cores_for_a_worker = 3;
/// Fewer do not pay for the start of a process.
constexpr int cases_for_a_worker = 6;
/// A worker's contexts, code and flush buffers.
constexpr double device_bytes_of_a_worker = 2e9;
/// Each API's tensors with the originals of their variations, and the built-in kernels' workspaces.
constexpr double device_copies_of_a_case = 8;

/// What the plans of users' kernels ask for, in either form.
struct UsersNeeds {
    /// Such code may use the device outside the worker's turn, and a busy host may lengthen its time.
    bool runs_host_code = false;
    Index workspace_bytes = 0;

    void add(const Kernel& kernel, const Case& problem, const Device& device) {
        if (kernel.earlier_form) add(*kernel.earlier_form, problem, device);
        const Adapter* adapter = device.adapter(kernel.api);
        if (kernel.is_builtin || adapter == nullptr) return;
        const Planned plan = plan_within_limits(kernel, problem, adapter->info);
        if (!plan) return;
        const auto is_call = [](const Step& step) { return std::holds_alternative<LibraryCall>(step); };
        runs_host_code = runs_host_code || plan->search || std::ranges::any_of(plan->steps, is_call);
        workspace_bytes = std::max(workspace_bytes, plan->workspace_bytes);
    }
};

UsersNeeds users_needs(const Schedule& schedule) {
    UsersNeeds needs;
    for (const ScheduledCase& scheduled : schedule.cases) {
        for (const Kernel* kernel : scheduled.kernels)
            needs.add(*kernel, *scheduled.problem, *schedule.device);
        for (const Kernel* kernel : scheduled.unsupported_kernels) {
            if (kernel->earlier_form) needs.add(*kernel->earlier_form, *scheduled.problem, *schedule.device);
        }
    }
    return needs;
}

/// All of them must be able to hold the largest case at once, with room to spare.
int workers_that_fit(const Schedule& schedule, int devices, Index workspace_bytes) {
    const auto memory = static_cast<double>(schedule.device->adapters.front().info.memory_bytes);
    double workers = most_workers;
    for (const ScheduledCase& scheduled : schedule.cases) {
        if (scheduled.kernels.empty()) continue;
        const double on_device = device_bytes_of_a_worker + static_cast<double>(workspace_bytes) +
                                 device_copies_of_a_case * scheduled.problem->bytes();
        workers =
            std::min({workers, 0.75 * memory / on_device, 0.25 / devices / host_share(*scheduled.problem)});
    }
    return static_cast<int>(workers);
}

}  // namespace

int count_workers(const RunRequest& request, const Schedule& schedule, int devices, int cores) {
    if (!request.worker.kernels.in_python().empty()) return 1;
    const UsersNeeds needs = users_needs(schedule);
    if (needs.runs_host_code) return 1;
    const int cases = static_cast<int>(schedule.cases.size());
    if (request.workers) return std::max(std::min(*request.workers, cases), 1);
    // Other drivers may reset the whole device after one process's hang, and so lose the others' work.
    if (schedule.device->adapters.front().info.vendor != Vendor::nvidia) return 1;
    return std::max(std::min({workers_that_fit(schedule, devices, needs.workspace_bytes),
                              cores / devices / cores_for_a_worker, cases / cases_for_a_worker}),
                    1);
}

}  // namespace nnbench
