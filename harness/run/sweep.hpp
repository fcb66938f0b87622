#pragma once

#include <mutex>

#include "harness/run/reproduction.hpp"
#include "harness/run/schedule.hpp"
#include "reports/journal.hpp"

namespace nnbench {

struct SweepOptions {
    Settings settings;
    WorkerOptions worker;
    ReproductionOptions reproduction;
    std::filesystem::path out = "nnbench-results";
};

/// Runs schedules, one worker for each device, and prints and stores results as they come.
class ScheduleRunner {
public:
    /// `set` gets the devices and the results, and keeps those that were finished if `run` throws.
    ScheduleRunner(const SweepOptions& options, ResultSet& set)
        : options_(options), set_(set), journal_(options.out) {}

    void run(std::span<const Schedule> schedules);

private:
    void run_schedule(const Schedule& schedule, DeviceRecord& record);
    void measure_limits(const Schedule& schedule, Supervisor& supervisor, DeviceRecord& record);
    [[nodiscard]] Job job_of(const ScheduledCase& scheduled) const;
    void announce(std::span<const ScheduledCase> batch, Supervisor& supervisor);
    void run_scheduled(const ScheduledCase& scheduled, Supervisor& supervisor, Reproducer& reproducer,
                       const DeviceRecord& record);
    /// Returns the result's place in the set.
    std::size_t store(Result result);

    const SweepOptions& options_;
    ResultSet& set_;
    Journal journal_;
    std::size_t started_ = 0;
    std::size_t total_ = 0;
    bool is_abandoned_ = false;
    /// Guards all of the above, and the console.
    std::mutex mutex_;
};

}  // namespace nnbench
