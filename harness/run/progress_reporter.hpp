#pragma once

#include <chrono>
#include <functional>
#include <mutex>
#include <thread>

#include "harness/run/messages.hpp"

namespace nnbench {

/// In a worker: tells the parent what it does. Use it from one thread.
/// A message wakes the parent, which can take longer than a launch, and during a turn it holds up all the
/// device's workers. So repeats and waits go untold for up to `longest_delay`.
class ProgressReporter {
public:
    ProgressReporter(std::function<void(const Reply&)> send, std::chrono::milliseconds longest_delay);

    void tell(const Reply& item);
    /// Runs a wait for another worker, which must not count against a kernel's time limit.
    void wait_for_turn(const std::function<void()>& wait);

private:
    using Clock = std::chrono::steady_clock;
    enum class Wait { none, untold, told };

    void send(const Reply& item);
    [[nodiscard]] bool has_told_lately() const;
    void tell_wait_if_due();
    void watch_waits(const std::stop_token& stop);

    std::function<void(const Reply&)> send_;
    /// A wait is told after one of these in silence, and at most one more until the watcher looks.
    std::chrono::milliseconds interval_;
    std::mutex mutex_;
    Reply activity_ = reply::Preparing{};  ///< What the parent last heard that the worker does.
    Clock::time_point last_message_;
    Wait wait_ = Wait::none;
    std::jthread watcher_;
};

}  // namespace nnbench
