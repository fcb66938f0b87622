#include "harness/backends/hip/module/timer.hpp"

#include <algorithm>
#include <atomic>

#include "harness/backends/hip/module/platform.hpp"

namespace nnbench::hip {
namespace {

/// A launch blocks the host once the driver's queue is full, at about 1000 entries. Stay well below.
constexpr int max_queue_entries = 256;
/// Where a launch lies in that queue moves its time by up to 1 µs on an H100. Gates at even intervals would
/// give all the samples of a batch the same error, so each holds a random number of runs.
constexpr int most_runs_at_a_gate = 4;

/// Holds the stream until the host has queued so many `runs`. It gives up after about 0.1 s, since the host
/// may be blocked on the very stream that it holds.
/// On gfx11 clock64() has 20 bits, so the wait is summed from steps that are shorter than one wrap.
constexpr const char* gate_source = R"(
extern "C" __global__ void gate(volatile int* counters, int runs) {
    volatile int& queued_runs = counters[0];
    volatile int& gates_given_up = counters[1];
    long long waited = 0;
    for (long long before = clock64(); queued_runs < runs;) {
        const long long now = clock64();
        waited += (now - before) & 0xfffff;
        before = now;
        if (waited > 200000000) {
            gates_given_up = gates_given_up + 1;
            return;
        }
    }
})";

}  // namespace

Launch Timer::gate_launch() {
    return {.program = {.name = "the timer's gate", .code = gate_source, .entry = "gate"},
            .arguments = {BufferRef{}, std::int32_t{0}}};
}

Timer::Timer(const Queue& queue, LoadedKernels& kernels)
    : queue_(queue),
      gate_launch_(gate_launch()),
      gate_(kernels.load(gate_launch_)),
      counters_(make_pinned(2 * sizeof(int))) {}

void Timer::enqueue_gate(int runs) {
    void* counters = nullptr;
    check(hipHostGetDevicePointer(&counters, counters_.get(), 0), "map the timer's counters");
    std::array values{bytes_of(counters), bytes_of(runs)};
    std::array<void*, 2> arguments{&values[0], &values[1]};
    check(launch_kernel(gate_->function, gate_launch_, arguments.data(), queue_.stream()),
          "launch the timer's gate");
}

int Timer::run_batch(HipExecutable& prelude, Parts parts, int count) {
    auto* counters = reinterpret_cast<int*>(counters_.get());
    const std::atomic_ref queued_runs(counters[0]);
    const std::atomic_ref gates_given_up(counters[1]);
    queued_runs = 0;
    gates_given_up = 0;
    const bool is_gated = std::ranges::none_of(parts, &HipExecutable::blocks_host);
    int queue_entries = prelude.queue_entries();
    for (const HipExecutable* part : parts) queue_entries += part->queue_entries() + 2;
    std::uniform_int_distribution runs_at_a_gate(
        1, std::clamp(max_queue_entries / queue_entries, 1, most_runs_at_a_gate));

    hipStream_t stream = queue_.stream();
    intervals_.resize(std::max(intervals_.size(), count * parts.size()));
    auto interval = intervals_.begin();
    for (int run = 0, held_runs = 0; run < count; ++run) {
        if (is_gated && run == held_runs) {
            held_runs = std::min(count, run + runs_at_a_gate(random_));
            enqueue_gate(held_runs);
        }
        prelude.enqueue(stream);
        for (HipExecutable* part : parts) {
            check(hipEventRecord(interval->start.get(), stream), "record an event");
            part->enqueue(stream);
            check(hipEventRecord(interval->stop.get(), stream), "record an event");
            part->collect(stream);
            ++interval;
        }
        queued_runs = run + 1;
    }
    queue_.wait();
    return gates_given_up;
}

std::vector<double> Timer::time(HipExecutable& prelude, Parts parts, int count) {
    const auto run_untimed = [&] {
        prelude.enqueue(queue_.stream());
        for (HipExecutable* part : parts) {
            part->enqueue(queue_.stream());
            part->collect(queue_.stream());
        }
    };
    // A first run may load code or grow the stacks, for which the driver waits until the device is idle.
    if (!std::ranges::all_of(parts, &HipExecutable::has_run)) {
        run_untimed();
    } else if (!prelude.has_run()) {
        prelude.enqueue(queue_.stream());
    }
    queue_.wait();
    for (HipExecutable* part : parts) {
        if (part->capture(queue_.stream())) run_untimed();
        queue_.wait();
    }
    check(reset_persisting_cache(), "reset the persisting cache");
    // A blocked host only lengthens a time, so the time stands. A second try would show a kernel the inputs
    // of its checked run twice. One stall in a longer batch may be chance.
    if (run_batch(prelude, parts, count) >= std::min(count, 2))
        std::ranges::for_each(parts, &HipExecutable::note_that_it_blocked);
    std::vector<double> microseconds;
    for (const Interval& interval : std::span(intervals_).first(count * parts.size())) {
        float milliseconds = 0;
        check(hipEventElapsedTime(&milliseconds, interval.start.get(), interval.stop.get()), "read an event");
        microseconds.push_back(1000.0 * milliseconds);
    }
    return microseconds;
}

}  // namespace nnbench::hip
