#pragma once

#include <functional>
#include <set>

#include "harness/run/device_sharing.hpp"
#include "harness/run/user_kernels.hpp"
#include "harness/run/worker_process.hpp"

namespace nnbench {

struct WorkerOptions {
    /// Starts a process that calls `serve_as_worker` with the arguments that are added to it.
    std::vector<std::string> command;
    KernelSources kernels;
    /// For one run of one kernel.
    double timeout_seconds = 60;
    DeviceSharing sharing;
};

/// Runs jobs on one device in a worker process, which it reuses while it is healthy. A crash, a lost device
/// or a hang costs one result. Use it from one thread.
class Supervisor {
public:
    using NoticeHandler = std::function<void(std::string)>;

    Supervisor(
        const Device& device, const WorkerOptions& options,
        NoticeHandler on_notice = [](const std::string& /*text*/) {});

    [[nodiscard]] const Device& device() const { return device_; }

    /// Gives exactly one result for each of the job's kernels. Throws RequestError and Interrupted.
    void run(Job job, const std::function<void(Result)>& on_result);
    std::vector<Result> run(Job job);

    /// Lets the worker prepare for the jobs that come next. If it fails at that, this gives false, and each
    /// job meets its own cause.
    bool announce(std::vector<Job> jobs);

    std::expected<Limits, WorkerError> measure_limits(Api api, const Method& method);

    /// Notes a crash as it exits: a damaged heap may show only now.
    void stop_worker();
    /// A bad end that no result has recorded.
    [[nodiscard]] std::optional<LostWorker> take_lost_worker();

private:
    struct Aborted {
        WorkerError error;
        std::string kernel;     ///< Empty if none was running.
        bool has_died = false;  ///< It did not report the error itself.
    };

    /// Takes the job's kernels one at a time, to find the one that ended a worker while none was running.
    void run_singly(const Job& job, const Aborted& aborted, const std::function<void(Result)>& on_result);
    /// For an end that does not recur.
    [[nodiscard]] LostWorker unexplained(const Aborted& aborted) const;
    [[nodiscard]] bool is_retried(const Aborted& aborted) const;
    [[nodiscard]] bool may_be_compiler(const Aborted& aborted) const;

    std::optional<Aborted> execute(const WorkerCommand& command, const std::function<void(Reply)>& on_reply);

    const Device& device_;
    NoticeHandler on_notice_;
    std::vector<std::string> worker_command_;
    WorkerProcess::Seconds timeout_;
    WorkerProcess::Seconds report_delay_;
    bool shares_device_;
    std::optional<WorkerProcess> worker_;
    /// Kernels that have hung, and so get no more time to compile.
    std::set<std::string> timed_out_;
    bool is_looking_ahead_ = false;
    bool has_run_kernels_ = false;  ///< The last worker that was started.
    /// One that ended between two jobs. The next job's results record it, unless it is taken.
    std::optional<LostWorker> lost_worker_;
};

}  // namespace nnbench
