#include "harness/backends/hip/module/timer.hpp"

#include <algorithm>
#include <atomic>

#include "harness/backends/hip/module/platform.hpp"

namespace nnbench::hip {
namespace {

/// Where a launch lies in the driver's queue moves its time by up to 1 µs on an H100. Gates at even intervals
/// would give all the samples of a batch the same error, so each holds a random number of runs.
constexpr int most_runs_at_a_gate = 4;

/// Holds the stream until the host has queued so many `runs`. It gives up after about 0.1 s, for the whole
/// batch, since the host may be blocked on the very stream that it holds.
/// On gfx11 clock64() has 20 bits, so the wait is summed from steps that are shorter than one wrap.
constexpr const char* gate_source = R"(
extern "C" __global__ void gate(volatile int* flags, int runs) {
    volatile int& queued_runs = flags[0];
    volatile int& gave_up = flags[1];
    long long waited = 0;
    for (long long before = clock64(); queued_runs < runs && gave_up == 0;) {
        const long long now = clock64();
        waited += (now - before) & 0xfffff;
        before = now;
        if (waited > 200000000) gave_up = 1;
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
      flags_(make_pinned(2 * sizeof(int))) {}

bool Timer::run_batch(HipExecutable& prelude, Parts parts, int count) {
    intervals_.resize(std::max(intervals_.size(), count * parts.size()));
    auto* flags = reinterpret_cast<int*>(flags_.get());
    const std::atomic_ref queued_runs(flags[0]);
    const std::atomic_ref gave_up(flags[1]);
    const bool is_gated = std::ranges::none_of(parts, &HipExecutable::blocks_host);
    queued_runs = 0;
    gave_up = 0;
    void* device_flags = nullptr;
    check(hipHostGetDevicePointer(&device_flags, flags, 0), "map the timer's flags");

    hipStream_t stream = queue_.stream();
    auto interval = intervals_.begin();
    for (int run = 0, held_runs = 0; run < count; ++run) {
        if (is_gated && run == held_runs) {
            held_runs = std::min(count, run + std::uniform_int_distribution(1, most_runs_at_a_gate)(random_));
            std::array values{bytes_of(device_flags), bytes_of(held_runs)};
            std::array<void*, 2> arguments{&values[0], &values[1]};
            check(launch_kernel(gate_->function, gate_launch_, arguments.data(), stream),
                  "launch the timer's gate");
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
    return gave_up == 0;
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
    int batch = count;
    std::vector<double> microseconds;
    for (int done = 0; done < count;) {
        // A single run that blocks the host cannot be queued any earlier, so its time stands.
        const bool was_queued = run_batch(prelude, parts, batch);
        if (!was_queued && batch > 1) {
            batch = 1;
            continue;
        }
        if (!was_queued) std::ranges::for_each(parts, &HipExecutable::note_that_it_blocked);
        done += batch;
        for (const Interval& interval : std::span(intervals_).first(batch * parts.size())) {
            float milliseconds = 0;
            check(hipEventElapsedTime(&milliseconds, interval.start.get(), interval.stop.get()),
                  "read an event");
            microseconds.push_back(1000.0 * milliseconds);
        }
    }
    return microseconds;
}

}  // namespace nnbench::hip
