#pragma once

#include <atomic>
#include <filesystem>
#include <mutex>
#include <vector>

#include "harness/run/events.hpp"
#include "reports/journal.hpp"

namespace nnbench {

/// Stores a run's results as they come, and tells the caller. Any thread may use it. A device is named by its
/// place in the set.
class RunLog {
public:
    /// The set already has its devices.
    RunLog(ResultSet& set, const std::filesystem::path& folder, std::size_t cases,
           const EventHandler& on_event);

    void store_limits(std::size_t device, const std::string& api, const Limits& limits);
    /// `case_index` is the case's place in the device's schedule. Returns the result's place in the set.
    std::size_t store(Result result, std::size_t device, std::size_t case_index);
    void replace(std::size_t place, Result result);
    void store_lost_worker(std::span<const std::size_t> places, const std::optional<LostWorker>& lost);
    /// At the end: by device, and then as scheduled.
    void sort_results();

    void report_notice(std::string text);
    /// What the next case waits for.
    void report_wait(std::string what);
    void report_start(std::string case_id);
    void report_device(std::size_t device);
    void report_case(std::size_t device, std::span<const Result> results);

    /// After an error, no further case should start.
    void abandon() { is_abandoned_ = true; }
    [[nodiscard]] bool is_abandoned() const { return is_abandoned_; }

private:
    std::atomic<bool> is_abandoned_ = false;
    std::mutex mutex_;  ///< Guards the rest.
    ResultSet& set_;
    const EventHandler& on_event_;
    Journal journal_;
    /// Each result's device and case.
    std::vector<std::pair<std::size_t, std::size_t>> origins_;
    std::size_t started_ = 0;
    std::size_t total_;
};

}  // namespace nnbench
