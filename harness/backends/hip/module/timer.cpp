#include "harness/backends/hip/module/timer.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>

#include "harness/backends/hip/module/platform.hpp"

namespace nnbench::hip {
namespace {

/// A launch blocks the host once the driver's queue is full, at about 1000 entries. Stay well below.
constexpr int max_queue_entries = 256;

/// The gate gives up after about 0.1 s, since the host may be blocked on the very stream that it holds.
/// On gfx11 clock64() has 20 bits, so the wait is summed from steps that are shorter than one wrap.
constexpr const char* gate_source = R"(
extern "C" __global__ void gate(const volatile int* is_open, int* gave_up) {
    long long waited = 0;
    for (long long before = clock64(); *is_open == 0;) {
        const long long now = clock64();
        waited += (now - before) & 0xfffff;
        before = now;
        if (waited > 200000000) {
            *gave_up = 1;
            return;
        }
    }
})";

}  // namespace

Launch Timer::gate_launch() {
    return {.program = {.name = "the timer's gate", .code = gate_source, .entry = "gate"},
            .arguments = {BufferRef{}, BufferRef{}}};
}

Timer::Timer(const Queue& queue, LoadedKernels& kernels)
    : queue_(queue),
      gate_launch_(gate_launch()),
      gate_(kernels.load(gate_launch_)),
      flags_(make_pinned(2 * sizeof(int))) {}

bool Timer::run_batch(HipExecutable& prelude, Parts parts, int count) {
    intervals_.resize(std::max(intervals_.size(), count * parts.size()));
    auto* flags = reinterpret_cast<int*>(flags_.get());
    const std::atomic_ref is_open(flags[0]);
    const std::atomic_ref gave_up(flags[1]);
    is_open = std::ranges::any_of(parts, &HipExecutable::blocks_host) ? 1 : 0;
    gave_up = 0;
    void* first_flag = nullptr;
    check(hipHostGetDevicePointer(&first_flag, flags, 0), "map the timer's flags");
    std::array<ArgumentBytes, 2> addresses;
    for (int flag = 0; flag < 2; ++flag) {
        const auto address = reinterpret_cast<std::uintptr_t>(static_cast<int*>(first_flag) + flag);
        std::memcpy(addresses[flag].bytes.data(), &address, sizeof address);
    }
    std::array<void*, 2> arguments{&addresses[0], &addresses[1]};

    hipStream_t stream = queue_.stream();
    check(launch_kernel(gate_->function, gate_launch_, arguments.data(), stream), "launch the timer's gate");
    auto interval = intervals_.begin();
    for (int run = 0; run < count; ++run) {
        prelude.enqueue(stream);
        for (HipExecutable* part : parts) {
            check(hipEventRecord(interval->start.get(), stream), "record an event");
            part->enqueue(stream);
            check(hipEventRecord(interval->stop.get(), stream), "record an event");
            part->collect(stream);
            ++interval;
        }
    }
    is_open = 1;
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
    int queue_entries = prelude.queue_entries();
    for (HipExecutable* part : parts) {
        if (part->capture(queue_.stream())) run_untimed();
        queue_.wait();
        queue_entries += part->queue_entries() + 2;
    }
    check(reset_persisting_cache(), "reset the persisting cache");
    int batch = std::max(1, max_queue_entries / queue_entries);
    std::vector<double> microseconds;
    for (int done = 0; done < count;) {
        batch = std::min(batch, count - done);
        // A single run that blocks the host cannot be queued any earlier, so its time stands.
        const bool was_queued = run_batch(prelude, parts, batch);
        if (!was_queued && batch > 1) {
            batch = std::max(1, batch / 4);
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
