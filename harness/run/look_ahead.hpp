#pragma once

#include <condition_variable>
#include <deque>
#include <future>
#include <map>
#include <memory>
#include <mutex>
#include <thread>

#include "harness/run/open_device.hpp"
#include "harness/verify/expectation.hpp"

namespace nnbench {

/// By the trial's name.
using Expectations = std::map<std::string, std::unique_ptr<Expectation>>;

/// The job's generated or given inputs for one trial, and their reference.
std::unique_ptr<Expectation> make_expectation(const Job& job, const Trial& trial);

/// A worker's work for jobs that it has not been given yet.
class LookAhead {
public:
    explicit LookAhead(OpenDevice& device) : device_(device) {}

    /// Compiles the programs of all these jobs, since those of one job leave most cores idle. It does so now,
    /// while no kernel runs, so that a compiler's crash is not blamed on one. From now on their references
    /// are computed in the background, in order, and as far ahead as memory allows.
    void announce(std::vector<Job> jobs);

    /// What was computed for this job, which may be nothing.
    Expectations take(const Job& job);

private:
    struct Upcoming {
        Job job;
        /// Of the host's memory, with all its trials in it at once.
        double share = 0;
        /// Invalid once a thread has taken it, and for a job that is not computed ahead.
        std::packaged_task<Expectations()> work;
        std::future<Expectations> references;
    };

    /// The next job to compute, if memory allows one.
    Upcoming* next_to_compute();
    void compute_until(const std::stop_token& stop);

    OpenDevice& device_;
    std::mutex mutex_;
    std::condition_variable_any changed_;
    std::deque<Upcoming> upcoming_;
    double share_of_current_job_ = 0;
    /// Last, so that they are joined before the rest goes.
    std::vector<std::jthread> threads_;
};

}  // namespace nnbench
