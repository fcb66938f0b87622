#pragma once

#include <chrono>
#include <future>
#include <vector>

#include "harness/core/parallel.hpp"

namespace nnbench {

/// Runs or waits for deferred compilations on all cores, and leaves their errors in them. Those that are done
/// start no thread.
template <typename Compiled>
void finish_compilations(std::vector<std::shared_future<Compiled>> jobs) {
    std::erase_if(jobs, [](const auto& job) {
        return job.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
    });
    parallel_for(std::ssize(jobs), 1, [&](Index job, Index) { jobs[job].wait(); });
}

}  // namespace nnbench
