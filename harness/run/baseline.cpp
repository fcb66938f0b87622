#include "harness/run/baseline.hpp"

#include <algorithm>

namespace nnbench {
namespace {

constexpr int most_rounds = 3;

void measure_again(const Schedule& schedule, ResultSet& set, std::span<const std::size_t> suspects,
                   const RunRequest& request, const EventHandler& on_event) {
    Supervisor supervisor(*schedule.device, request.worker);
    Settings settings = request.settings;
    settings.dump.reset();
    std::vector<Result*> measured;
    for (std::size_t number = 0; const std::size_t index : suspects) {
        ++number;
        Result& suspect = set.results[index];
        if (suspect.device != schedule.device->name) continue;
        measured.push_back(&suspect);
        on_event(event::Progress{number, suspects.size(), "again: " + suspect.id()});
        const ScheduledCase& scheduled = *std::ranges::find(
            schedule.cases, suspect.problem.id, [](const ScheduledCase& each) { return each.problem->id(); });
        const Kernel* kernel = *std::ranges::find(scheduled.kernels, suspect.kernel, &Kernel::name);
        const Job job{*scheduled.problem, {kernel}, settings};
        Result again = supervisor.run(job).front();
        if (again.is_failure())
            Reproducer(request.reproduction, request.worker, *schedule.device)
                .complete(again, job, supervisor);
        if (again.timing) {
            suspect.timing->remeasured_us.push_back(again.timing->median_us);
            record_end(suspect.lost_worker, again.lost_worker);
        } else {
            // A kernel that passes only sometimes has not passed.
            again.problem = suspect.problem;
            record_end(again.lost_worker, suspect.lost_worker);
            suspect = std::move(again);
        }
    }
    supervisor.stop_worker();
    const auto lost = supervisor.take_lost_worker();
    for (Result* result : measured) record_end(result->lost_worker, lost);
}

}  // namespace

Comparison compare_with_baseline(const ResultSet& baseline, ResultSet& set,
                                 std::span<const Schedule> schedules, const RunRequest& request,
                                 const EventHandler& on_event) {
    for (int round = 0;; ++round) {
        Comparison comparison =
            compare(baseline, set, request.threshold_percent.value_or(default_threshold_percent));
        const auto suspects = suspects_of(comparison, set);
        if (suspects.empty() || round == most_rounds) return comparison;
        for (const Schedule& schedule : schedules) measure_again(schedule, set, suspects, request, on_event);
    }
}

}  // namespace nnbench
