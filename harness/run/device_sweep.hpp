#pragma once

#include <atomic>
#include <latch>
#include <map>
#include <mutex>

#include "harness/run/case_queue.hpp"
#include "harness/run/request.hpp"
#include "harness/run/run_log.hpp"
#include "harness/run/schedule.hpp"

namespace nnbench {

/// Runs one device's schedule on one or more workers. Cases are reported in the schedule's order, whichever
/// finishes first.
class DeviceSweep {
public:
    /// `number` is the device's place in the results.
    DeviceSweep(const RunRequest& request, const Schedule& schedule, std::size_t number, int workers,
                RunLog& log);

    void run();

private:
    /// Of results, in the log.
    using Places = std::vector<std::size_t>;

    void run_worker(int worker, const WorkerOptions& options);
    Places run_batches(int worker, Supervisor& supervisor);
    [[nodiscard]] Job job_of(const ScheduledCase& scheduled) const;
    bool announce(std::span<const std::size_t> batch, Supervisor& supervisor);
    void measure_limits(Supervisor& supervisor);
    /// Once, by the first worker that gets here.
    void open_device(Supervisor& supervisor);
    Places run_scheduled(std::size_t index, Supervisor& supervisor);
    /// With the mutex held: reports the finished cases that no other must precede.
    void report_in_order();

    const RunRequest& request_;
    const Schedule& schedule_;
    std::size_t number_;
    int workers_;
    RunLog& log_;
    Reproducer reproducer_;
    std::latch all_finished_;

    std::atomic_flag is_opening_;

    std::mutex mutex_;  ///< Guards the rest.
    CaseQueue queue_;
    bool is_open_ = false;
    std::map<std::size_t, std::vector<Result>> unreported_;
    std::size_t next_to_report_ = 0;
};

}  // namespace nnbench
