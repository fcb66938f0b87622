#pragma once

#include <deque>
#include <future>
#include <map>
#include <memory>
#include <set>

#include "harness/run/open_device.hpp"
#include "harness/verify/expectation.hpp"

namespace nnbench {

/// By the trial's name.
using Expectations = std::map<std::string, std::unique_ptr<Expectation>>;

struct WantedTrial {
    Trial trial;
    /// Those whose bounds will be asked for.
    std::set<Promise> promises;
};

/// By the trial's name.
using WantedTrials = std::map<std::string, WantedTrial>;

/// The job's generated or given inputs for one trial, and their reference.
std::unique_ptr<Expectation> make_expectation(const Job& job, const Trial& trial);

/// A worker's work for jobs that it has not been given yet.
class LookAhead {
public:
    explicit LookAhead(OpenDevice& device) : device_(device) {}

    /// Compiles the programs of all these jobs, since those of one job leave most cores idle. It does so now,
    /// while no kernel runs, so that a compiler's crash is not blamed on one.
    void announce(std::vector<Job> jobs);

    /// What was computed for this job, which may be nothing. The next job's references are then computed in
    /// the background, while this one is on the device.
    Expectations take(const Job& job);

private:
    struct Upcoming {
        Job job;
        WantedTrials trials;
    };

    void start_references(double host_share_in_use);

    OpenDevice& device_;
    std::deque<Upcoming> upcoming_;
    /// For the first of `upcoming_`.
    std::future<Expectations> references_;
};

}  // namespace nnbench
