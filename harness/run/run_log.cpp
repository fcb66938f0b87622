#include "harness/run/run_log.hpp"

#include <algorithm>
#include <numeric>

namespace nnbench {

RunLog::RunLog(ResultSet& set, const std::filesystem::path& folder, std::size_t cases,
               const EventHandler& on_event)
    : set_(set), on_event_(on_event), journal_(folder), total_(cases) {
    journal_.record(set_);
}

void RunLog::store_limits(std::size_t device, const std::string& api, const Limits& limits) {
    const std::scoped_lock lock(mutex_);
    set_.devices[device].limits[api] = limits;
}

std::size_t RunLog::store(Result result, std::size_t device, std::size_t case_index) {
    const std::scoped_lock lock(mutex_);
    origins_.emplace_back(device, case_index);
    set_.results.push_back(std::move(result));
    journal_.record(set_);
    return set_.results.size() - 1;
}

void RunLog::replace(std::size_t place, Result result) {
    const std::scoped_lock lock(mutex_);
    set_.results[place] = std::move(result);
}

void RunLog::store_lost_worker(std::span<const std::size_t> places, const std::optional<LostWorker>& lost) {
    if (!lost) return;
    const std::scoped_lock lock(mutex_);
    for (const std::size_t place : places) record_end(set_.results[place].lost_worker, lost);
    journal_.record(set_);
}

void RunLog::sort_results() {
    const std::scoped_lock lock(mutex_);
    std::vector<std::size_t> places(origins_.size());
    std::iota(places.begin(), places.end(), 0);
    std::ranges::stable_sort(places, {}, [&](std::size_t place) { return origins_[place]; });
    std::vector<Result> sorted;
    sorted.reserve(places.size());
    for (const std::size_t place : places) sorted.push_back(std::move(set_.results[place]));
    set_.results = std::move(sorted);
    std::ranges::sort(origins_);
}

void RunLog::report_notice(std::string text) {
    const std::scoped_lock lock(mutex_);
    on_event_(event::Notice{std::move(text)});
}

void RunLog::report_wait(std::string what) {
    const std::scoped_lock lock(mutex_);
    on_event_(event::Progress{started_ + 1, total_, std::move(what)});
}

void RunLog::report_start(std::string case_id) {
    const std::scoped_lock lock(mutex_);
    on_event_(event::Progress{++started_, total_, std::move(case_id)});
}

void RunLog::report_device(std::size_t device) {
    const std::scoped_lock lock(mutex_);
    on_event_(event::DeviceOpened{set_.devices[device]});
}

void RunLog::report_case(std::size_t device, std::span<const Result> results) {
    const std::scoped_lock lock(mutex_);
    on_event_(event::CaseFinished{results, set_.devices[device]});
}

}  // namespace nnbench
