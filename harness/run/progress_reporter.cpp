#include "harness/run/progress_reporter.hpp"

#include <condition_variable>
#include <utility>

namespace nnbench {
namespace {

bool is_same_run(const Reply& one, const Reply& other) {
    const auto* first = std::get_if<reply::Running>(&one);
    const auto* second = std::get_if<reply::Running>(&other);
    return first != nullptr && second != nullptr && *first == *second;
}

}  // namespace

ProgressReporter::ProgressReporter(std::function<void(const Reply&)> send,
                                   std::chrono::milliseconds longest_delay)
    : send_(std::move(send)), interval_(longest_delay / 2) {
    if (interval_.count() > 0) watcher_ = std::jthread(std::bind_front(&ProgressReporter::watch_waits, this));
}

void ProgressReporter::send(const Reply& item) {
    last_message_ = Clock::now();
    send_(item);
}

bool ProgressReporter::has_told_lately() const {
    return Clock::now() - last_message_ < interval_;
}

void ProgressReporter::tell(const Reply& item) {
    const std::scoped_lock lock(mutex_);
    if (is_same_run(item, activity_) && has_told_lately()) return;
    const bool is_activity =
        std::holds_alternative<reply::Running>(item) || std::holds_alternative<reply::Computing>(item);
    activity_ = is_activity ? item : reply::Preparing{};
    send(item);
}

void ProgressReporter::tell_wait_if_due() {
    if (wait_ != Wait::untold || has_told_lately()) return;
    wait_ = Wait::told;
    send(reply::Waiting{});
}

void ProgressReporter::wait_for_turn(const std::function<void()>& wait) {
    std::unique_lock lock(mutex_);
    wait_ = Wait::untold;
    tell_wait_if_due();
    lock.unlock();
    wait();
    lock.lock();
    if (std::exchange(wait_, Wait::none) == Wait::told || !has_told_lately()) send(activity_);
}

void ProgressReporter::watch_waits(const std::stop_token& stop) {
    std::condition_variable_any stopped;
    std::unique_lock lock(mutex_);
    while (!stopped.wait_for(lock, stop, interval_, [&] { return stop.stop_requested(); })) {
        tell_wait_if_due();
    }
}

}  // namespace nnbench
