#pragma once

#include <mutex>

#include "harness/run/events.hpp"
#include "harness/run/request.hpp"
#include "harness/run/schedule.hpp"
#include "reports/journal.hpp"

namespace nnbench {

/// Runs schedules, one worker for each device, and stores and reports results as they come.
class ScheduleRunner {
public:
    /// `set` gets the devices and the results, and keeps those that were finished if `run` throws.
    ScheduleRunner(const RunRequest& request, ResultSet& set, const EventHandler& on_event)
        : request_(request), set_(set), on_event_(on_event), journal_(request.out) {}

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

    const RunRequest& request_;
    ResultSet& set_;
    const EventHandler& on_event_;
    Journal journal_;
    std::size_t started_ = 0;
    std::size_t total_ = 0;
    bool is_abandoned_ = false;
    /// Guards all of the above.
    std::mutex mutex_;
};

}  // namespace nnbench
