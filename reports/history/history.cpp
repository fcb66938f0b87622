#include "reports/history/history.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include <fmt/format.h>

#include "harness/core/error.hpp"
#include "harness/core/parallel.hpp"
#include "reports/comparison.hpp"
#include "reports/describe.hpp"
#include "reports/device_model.hpp"
#include "reports/findings.hpp"
#include "reports/ranking.hpp"
#include "reports/results_folder.hpp"

namespace nnbench {
namespace {

/// Between runs of one build.
constexpr double usual_gpu_noise = 0.01;
constexpr double usual_cpu_noise = 0.04;

struct GrowingTrend {
    Trend trend;
    CaseRecord problem;
    bool cold_cache = true;
    bool is_cpu = false;
    std::map<std::size_t, std::vector<double>> times;  ///< By revision.
    std::set<std::size_t> failures;
};

/// Oldest first. Hundreds are held at once, so they lose what a trend does not need.
std::vector<ResultSet> load_runs(std::span<const std::string> paths) {
    std::vector<ResultSet> runs(paths.size());
    parallel_for(std::ssize(paths), 1, [&](Index index, Index /*end*/) {
        ResultSet& run = runs[index] = load_results(paths[index]);
        if (run.label.empty()) run.label = paths[index];
        for (Result& result : run.results) {
            result.profile.reset();
            if (result.timing) result.timing->samples_us = std::vector<double>();
        }
    });
    std::ranges::stable_sort(runs, {}, &ResultSet::date);
    return runs;
}

GrowingTrend& trend_of(std::vector<GrowingTrend>& of_one_id, const Result& result, const ResultSet& run) {
    const auto found = std::ranges::find_if(of_one_id, [&](const GrowingTrend& each) {
        return each.cold_cache == run.method.cold_cache && is_same_work(each.problem, result.problem) &&
               (each.trend.device == result.device || is_same_model(each.trend.device, result.device));
    });
    if (found != of_one_id.end()) return *found;
    const auto is_other_work = [&](const GrowingTrend& each) {
        return !is_same_work(each.problem, result.problem);
    };
    std::string remark = run.method.cold_cache ? "" : "hot cache";
    if (std::ranges::any_of(of_one_id, is_other_work))
        remark += (remark.empty() ? "" : ", ") + describe(result.problem.parameters);
    return of_one_id.emplace_back(GrowingTrend{.trend = {result.id(), result.device, remark},
                                               .problem = result.problem,
                                               .cold_cache = run.method.cold_cache,
                                               .is_cpu = device_named(run, result.device).is_cpu});
}

Trend finished(GrowingTrend& growing, const History& history) {
    Trend trend = std::move(growing.trend);
    trend.times_us.resize(history.revisions.size());
    trend.failures.assign(growing.failures.begin(), growing.failures.end());
    std::vector<std::size_t> revisions;
    std::vector<double> medians;
    for (auto& [revision, times] : growing.times) {
        std::ranges::sort(times);
        trend.times_us[revision] = (times[(times.size() - 1) / 2] + times[times.size() / 2]) / 2;
        revisions.push_back(revision);
        medians.push_back(trend.times_us[revision]);
    }
    trend.changes = find_trend_changes(medians, history.threshold_percent,
                                       growing.is_cpu ? usual_cpu_noise : usual_gpu_noise);
    for (TrendChange& change : trend.changes) {
        change.first = revisions[change.first];
        change.last = revisions[change.last];
    }
    return trend;
}

/// Slowdowns, then gains, then what has not changed.
std::pair<int, double> prominence(const Trend& trend) {
    if (trend.changes.empty()) return {trend.failures.empty() ? 3 : 2, 0};
    const double worst = std::ranges::max(trend.changes, {}, &TrendChange::ratio).ratio;
    return {worst > 1 ? 0 : 1, -std::abs(std::log(worst))};
}

}  // namespace

History load_history(std::span<const std::string> paths, double threshold_percent) {
    check_threshold(threshold_percent);
    History history{.threshold_percent = threshold_percent};
    std::map<std::string, std::size_t> revision_of;
    std::map<std::string, std::vector<GrowingTrend>> by_id;
    bool has_time = false;
    for (const ResultSet& run : load_runs(paths)) {
        const auto [entry, is_new] = revision_of.emplace(run.label, history.revisions.size());
        if (is_new) history.revisions.push_back({run.label, run.date});
        for (const Result& result : run.results) {
            const auto time = has_impossible_rate(result, run) ? std::nullopt : time_of(result);
            if (time) trend_of(by_id[result.id()], result, run).times[entry->second].push_back(*time);
            if (result.is_failure()) trend_of(by_id[result.id()], result, run).failures.insert(entry->second);
            has_time = has_time || time;
        }
    }
    if (!has_time)
        throw RequestError("none of these results has a time; a run with --verify-only makes none");
    for (auto& [id, of_one_id] : by_id) {
        for (GrowingTrend& growing : of_one_id) history.trends.push_back(finished(growing, history));
    }
    std::ranges::stable_sort(history.trends, {}, prominence);
    return history;
}

std::string abbreviated(const std::string& label) {
    const bool is_hash =
        label.size() >= 40 && label.find_first_not_of("0123456789abcdef") == std::string::npos;
    return is_hash ? label.substr(0, 10) : label;
}

std::string describe(const TrendChange& change, const History& history) {
    const std::string last = abbreviated(history.revisions[change.last].label);
    const double percent = 100 * (change.ratio - 1);
    if (change.kind == TrendChange::Kind::step) return fmt::format("step {:+.1f}% at {}", percent, last);
    return fmt::format("drift {:+.1f}% from {} to {}", percent,
                       abbreviated(history.revisions[change.first].label), last);
}

}  // namespace nnbench
