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

    /// From now on these jobs' references are computed in the background, in order, and as far ahead as
    /// memory allows. A worker that shares its device compiles their programs there too. One that is alone
    /// may run a user's host code, so it compiles them all now: a compiler's crash must not pass for a
    /// kernel's.
    void announce(std::vector<Job> jobs);

    /// What was computed for this job, which may be nothing. Those announced before it are dropped.
    Expectations take(const Job& job);

private:
    struct Upcoming {
        std::string message;  ///< The job, as it will be sent.
        /// Empty once a thread has taken them.
        std::vector<ApiPlan> uncompiled;
        /// Of the host's memory, with all its trials in it at once.
        double share = 0;
        /// Invalid once a thread has taken it, and for a job that is not computed ahead.
        std::packaged_task<Expectations()> work;
        std::future<Expectations> references;
    };

    /// The next job to compute, if memory allows one.
    Upcoming* next_to_compute();
    void compute_until(const std::stop_token& stop);
    Upcoming* next_to_compile();
    void compile_until(const std::stop_token& stop);

    OpenDevice& device_;
    std::mutex mutex_;
    std::condition_variable_any changed_;
    std::deque<Upcoming> upcoming_;
    double share_of_current_job_ = 0;
    /// Those that are open for the announced jobs.
    std::map<Api, Backend*> backends_;
    /// Last, so that they are joined before the rest goes.
    std::vector<std::jthread> reference_threads_;
    std::vector<std::jthread> compiler_threads_;
};

}  // namespace nnbench
