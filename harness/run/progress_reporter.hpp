#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

#include "harness/run/messages.hpp"

namespace nnbench {

/// In a worker: tells the parent what it does. Use it from one thread.
/// A message wakes the parent, which can take longer than a launch, and during a turn it holds up all the
/// device's workers. So on a shared device, repeats and short waits go untold.
class ProgressReporter {
public:
    /// The parent must add this to the time limits of a worker that shares its device.
    static constexpr std::chrono::milliseconds longest_delay{500};

    ProgressReporter(std::function<void(const Reply&)> send, bool shares_device);

    void tell(const Reply& item);
    /// Runs a wait for another worker, which must not count against a kernel's time limit.
    void wait_for_turn(const std::function<void()>& wait);

private:
    using Clock = std::chrono::steady_clock;
    enum class Wait { none, untold, told };

    void send(const Reply& item);
    [[nodiscard]] bool has_told_lately() const;
    void watch_waits(const std::stop_token& stop);

    std::function<void(const Reply&)> send_;
    bool shares_device_;
    std::mutex mutex_;
    Reply activity_ = reply::Preparing{};  ///< What the parent last heard that the worker does.
    Clock::time_point last_message_;
    Wait wait_ = Wait::none;
    std::jthread watcher_;
};

}  // namespace nnbench
