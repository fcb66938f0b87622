#include "harness/run/worker_count.hpp"

#include <algorithm>

namespace nnbench {
namespace {

constexpr int most_workers = 4;
constexpr int cores_for_a_worker = 4;
/// Fewer do not pay for the start of a process.
constexpr int cases_for_a_worker = 6;
/// A worker's contexts, code and flush buffers.
constexpr double device_bytes_of_a_worker = 2e9;
/// Each API's tensors with the originals of their variations, and the workspaces.
constexpr double device_copies_of_a_case = 8;

/// Such code may use the device outside the worker's turn, and a busy host may lengthen its time.
bool runs_users_host_code(const Schedule& schedule) {
    const auto is_call = [](const Step& step) { return std::holds_alternative<LibraryCall>(step); };
    for (const ScheduledCase& scheduled : schedule.cases) {
        for (const Kernel* kernel : scheduled.kernels) {
            if (kernel->is_builtin) continue;
            const Planned plan =
                plan_within_limits(*kernel, *scheduled.problem, schedule.device->adapter(kernel->api)->info);
            if (plan && (plan->search || std::ranges::any_of(plan->steps, is_call))) return true;
        }
    }
    return false;
}

/// All of them must be able to hold the largest case at once, with room to spare.
int workers_that_fit(const Schedule& schedule, int devices) {
    const auto memory = static_cast<double>(schedule.device->adapters.front().info.memory_bytes);
    double workers = most_workers;
    for (const ScheduledCase& scheduled : schedule.cases) {
        if (scheduled.kernels.empty()) continue;
        const double on_device =
            device_bytes_of_a_worker + device_copies_of_a_case * scheduled.problem->bytes();
        workers =
            std::min({workers, 0.75 * memory / on_device, 0.25 / devices / host_share(*scheduled.problem)});
    }
    return static_cast<int>(workers);
}

}  // namespace

int count_workers(const RunRequest& request, const Schedule& schedule, int devices, int cores) {
    if (!request.worker.kernels.in_python().empty() || runs_users_host_code(schedule)) return 1;
    const int cases = static_cast<int>(schedule.cases.size());
    if (request.workers) return std::max(std::min(*request.workers, cases), 1);
    // Other drivers may reset the whole device after one process's hang, and so lose the others' work.
    if (schedule.device->adapters.front().info.vendor != Vendor::nvidia) return 1;
    return std::max(std::min({workers_that_fit(schedule, devices), cores / devices / cores_for_a_worker,
                              cases / cases_for_a_worker}),
                    1);
}

}  // namespace nnbench
