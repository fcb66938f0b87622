#include "harness/run/progress_reporter.hpp"

#include <utility>

namespace nnbench {
namespace {

/// A wait is told after one of these in silence, and at most one more until the watcher looks.
constexpr auto report_interval = ProgressReporter::longest_delay / 2;

bool is_same_run(const Reply& one, const Reply& other) {
    const auto* first = std::get_if<reply::Running>(&one);
    const auto* second = std::get_if<reply::Running>(&other);
    return first != nullptr && second != nullptr && *first == *second;
}

}  // namespace

ProgressReporter::ProgressReporter(std::function<void(const Reply&)> send, bool shares_device)
    : send_(std::move(send)), shares_device_(shares_device) {
    if (shares_device) watcher_ = std::jthread(std::bind_front(&ProgressReporter::watch_waits, this));
}

void ProgressReporter::send(const Reply& item) {
    last_message_ = Clock::now();
    send_(item);
}

bool ProgressReporter::has_told_lately() const {
    return Clock::now() - last_message_ < report_interval;
}

void ProgressReporter::tell(const Reply& item) {
    const std::scoped_lock lock(mutex_);
    if (shares_device_ && is_same_run(item, activity_) && has_told_lately()) return;
    const bool is_activity =
        std::holds_alternative<reply::Running>(item) || std::holds_alternative<reply::Computing>(item);
    activity_ = is_activity ? item : reply::Preparing{};
    send(item);
}

void ProgressReporter::wait_for_turn(const std::function<void()>& wait) {
    std::unique_lock lock(mutex_);
    wait_ = Wait::untold;
    lock.unlock();
    wait();
    lock.lock();
    if (std::exchange(wait_, Wait::none) == Wait::told || !has_told_lately()) send(activity_);
}

void ProgressReporter::watch_waits(const std::stop_token& stop) {
    std::condition_variable_any stopped;
    std::unique_lock lock(mutex_);
    while (!stopped.wait_for(lock, stop, report_interval, [&] { return stop.stop_requested(); })) {
        if (wait_ != Wait::untold || has_told_lately()) continue;
        wait_ = Wait::told;
        send(reply::Waiting{});
    }
}

}  // namespace nnbench
