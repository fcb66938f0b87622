#pragma once

#include <random>
#include <span>
#include <vector>

#include "harness/backends/hip/module/executable.hpp"
#include "harness/backends/hip/module/queue.hpp"

namespace nnbench::hip {

/// Times with events. A gate kernel holds back each run until the host has queued all of it, so the device
/// never waits for the host between two events, and starts while the host queues the next runs.
class Timer {
public:
    Timer(const Queue& queue, LoadedKernels& kernels);

    static Launch gate_launch();

    using Parts = std::span<HipExecutable* const>;

    /// As Backend::time_parts.
    std::vector<double> time(HipExecutable& prelude, Parts parts, int count);

private:
    /// On AMD a default event writes back and invalidates the caches, which would be timed too.
    struct Interval {
        Event start = make_event(hipEventDisableSystemFence);
        Event stop = make_event(hipEventDisableSystemFence);
    };

    void enqueue_gate(int runs);
    /// Returns how many gates gave up before their runs were queued.
    int run_batch(HipExecutable& prelude, Parts parts, int count);

    const Queue& queue_;
    Launch gate_launch_;
    std::shared_ptr<LoadedKernel> gate_;
    PinnedMemory counters_;
    std::vector<Interval> intervals_;
    std::minstd_rand random_{std::random_device()()};
};

}  // namespace nnbench::hip
