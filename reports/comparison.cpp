#include "reports/comparison.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include <fmt/format.h>

#include "reports/counterparts.hpp"
#include "reports/describe.hpp"
#include "reports/device_model.hpp"
#include "reports/findings.hpp"
#include "reports/noise.hpp"
#include "reports/ranking.hpp"
#include "reports/selection.hpp"
#include "reports/shards.hpp"
#include "reports/text.hpp"

namespace nnbench {
namespace {

/// The timed pairs of one device and API, which share a timer and a level of noise.
struct TimedGroup {
    bool is_cpu = false;
    std::vector<TimingPair> pairs;
    std::vector<std::size_t> positions;  ///< In Comparison::changes.
};

class Comparer {
public:
    Comparer(const ResultSet& old_set, const ResultSet& new_set, double threshold_percent)
        : old_(old_set),
          new_(new_set),
          counterparts_(pair_devices(old_set, new_set)),
          comparison_{.threshold_percent = threshold_percent,
                      .warnings = differences(old_set, new_set, counterparts_),
                      .mismatches = mismatches(old_set, new_set, counterparts_),
                      .baseline_gaps = baseline_gaps(old_set, new_set)} {}

    Comparison run() && {
        for (const Result& result : old_.results) unmatched_[{result.device, result.id()}] = &result;
        const OldResults all_old = unmatched_;
        std::vector<const Result*> strays;
        for (const Result& result : new_.results) {
            const auto device = counterparts_.find(result.device);
            if (device == counterparts_.end() || !match(result, *device->second)) strays.push_back(&result);
        }
        for (const Result* result : strays) {
            if (match_on_same_model(*result)) continue;
            const Result* before = find_on_any_table(all_old, *result);
            comparison_.changes.push_back(before != nullptr ? change_of_pair(*before, *result)
                                                            : change_of_newcomer(*result));
        }
        for (const auto& [key, group] : groups_) judge_times(group);
        for (const auto& [key, result] : unmatched_)
            comparison_.changes.push_back(change_of_absentee(*result));

        if (!any_in_common_) {
            comparison_.mismatches.emplace_back(
                "The two result sets have no result in common that ran. Make the baseline with the same "
                "cases "
                "and kernels.");
        } else if (groups_.empty()) {
            comparison_.warnings.emplace_back("No times were compared, only verdicts.");
        }
        for (Change& change : comparison_.changes)
            if (change.is_peer) change.severity = Severity::none;
        sort_changes(comparison_);
        return std::move(comparison_);
    }

private:
    /// By old device and result id.
    using OldResults = std::map<std::pair<std::string_view, std::string>, const Result*>;

    /// Records the change from the old device's result of the same id. False if it has none left.
    bool match(const Result& after, const DeviceRecord& old_device) {
        const CaseRecord& problem = after.problem;
        if (after.verdict != Verdict::unsupported) {
            probed_.emplace(old_device.name, after.kernel,
                            problem.stands_in_for.empty() ? problem.id : problem.stands_in_for);
        }
        const auto found = unmatched_.extract({old_device.name, after.id()});
        if (found.empty()) return false;
        comparison_.changes.push_back(change_of_pair(*found.mapped(), after));
        return true;
    }

    /// Call it just before the change is added, whose position it may note.
    Change change_of_pair(const Result& before, const Result& after) {
        Change change = before.verdict == Verdict::pass && after.verdict == Verdict::pass
                            ? change_of_passes(before, after)
                            : change_of_verdict(before, after);
        any_in_common_ = any_in_common_ || (change.finding != Finding::unsupported &&
                                            is_same_work(before.problem, after.problem));
        return change;
    }

    /// Shards whose nodes differ in a driver's version lie in several tables of one model.
    bool match_on_same_model(const Result& after) {
        return std::ranges::any_of(old_.devices, [&](const DeviceRecord& device) {
            return is_same_model(device.name, after.device) && match(after, device);
        });
    }

    /// Whether the old device is of the new one's model, or is paired with a table of that model.
    [[nodiscard]] bool is_baseline_of(std::string_view old_device, std::string_view new_device) const {
        return is_same_model(old_device, new_device) ||
               std::ranges::any_of(counterparts_, [&](const auto& pair) {
                   return pair.second->name == old_device && is_same_model(pair.first, new_device);
               });
    }

    /// A merge of repeated runs has a result in several tables of one model, and each answers to the
    /// baseline.
    [[nodiscard]] const Result* find_on_any_table(const OldResults& all_old, const Result& after) const {
        for (const DeviceRecord& device : old_.devices) {
            const auto found = all_old.find({device.name, after.id()});
            if (found != all_old.end() && is_baseline_of(device.name, after.device)) return found->second;
        }
        return nullptr;
    }

    /// Whether the new run reports the hazard of this fitted case as one that its kernel could not be tried
    /// on.
    [[nodiscard]] bool has_lost_hazard(const Result& before) const {
        return std::ranges::any_of(new_.untried, [&](const UntriedHazards& untried) {
            return untried.kernel == before.kernel && untried.operation == before.problem.operation &&
                   is_baseline_of(before.device, untried.device) && untried.has(before.problem);
        });
    }

    /// The finding is `same` until `judge_times` has seen it.
    Change change_of_passes(const Result& before, const Result& after) {
        if (before.problem.definition_digest != after.problem.definition_digest)
            return change_of(after, Finding::redefined, Severity::regression,
                             "the operation's graph has changed");
        if (std::string ways = describe_weakening(before, after); !ways.empty())
            return change_of(after, Finding::weakened, Severity::regression, std::move(ways));
        if (!is_same_work(before.problem, after.problem)) {
            const std::string detail = fmt::format("{} → {}", describe(before.problem.parameters),
                                                   describe(after.problem.parameters));
            return before.problem.stands_in_for.empty()
                       ? change_of(after, Finding::redefined, Severity::regression, detail)
                       : change_of(after, Finding::replaced, Severity::none, detail);
        }
        if (!comparison_.mismatches.empty() || !new_.method.timed || (!time_of(before) && !time_of(after)))
            return change_of(after, Finding::untimed);
        if (!time_of(before) || !time_of(after)) {
            return change_of(
                after, Finding::untimed, Severity::inconclusive,
                time_of(after) ? "the baseline has no time for it" : "only the baseline has a time for it");
        }
        TimedGroup& group = groups_[{after.device, after.api}];
        group.is_cpu = device_named(new_, after.device).is_cpu;
        group.pairs.push_back({.before = &*before.timing, .after = &*after.timing});
        group.positions.push_back(comparison_.changes.size());
        return change_of(after, Finding::same);
    }

    [[nodiscard]] Change change_of_absentee(const Result& before) const {
        const bool is_paired = std::ranges::any_of(
            counterparts_, [&](const auto& pair) { return pair.second->name == before.device; });
        if (!was_asked_for(new_, before, is_paired)) return change_of(before, Finding::unselected);
        const std::string& original = before.problem.stands_in_for;
        if (!original.empty() && probed_.contains({before.device, before.kernel, original}) &&
            !has_lost_hazard(before))
            return change_of(before, Finding::replaced, Severity::none, "it stood in for " + original);
        // An unfinished run lacks results for a known reason, and is judged for that.
        const bool is_lost = before.verdict == Verdict::pass && new_.complete;
        return change_of(before, Finding::missing, is_lost ? Severity::regression : Severity::none,
                         is_lost ? "it passed in the baseline, and did not run" : "");
    }

    void judge_times(const TimedGroup& group) {
        const RunNoise noise = estimate_noise(group.pairs, group.is_cpu);
        for (std::size_t index = 0; index < group.pairs.size(); ++index) {
            Change& change = comparison_.changes[group.positions[index]];
            judge_ratio(change, time_ratio(group.pairs[index], noise), comparison_.threshold_percent,
                        group.is_cpu);
            if (const std::size_t count = group.pairs[index].after->remeasured_us.size(); count > 0)
                change.detail = "measured again " + counted(count, "time");
        }
    }

    const ResultSet& old_;
    const ResultSet& new_;
    Counterparts counterparts_;
    Comparison comparison_;
    OldResults unmatched_;
    /// The old device, the kernel and the case, for each case that ran itself or through a substitute.
    std::set<std::tuple<std::string_view, std::string_view, std::string_view>> probed_;
    std::map<std::pair<std::string_view, std::string_view>, TimedGroup> groups_;
    bool any_in_common_ = false;
};

}  // namespace

bool is_same_work(const CaseRecord& first, const CaseRecord& second) {
    return first.definition_digest == second.definition_digest &&
           std::ranges::all_of(first.parameters, [&](const auto& parameter) {
               const auto found = second.parameters.find(parameter.first);
               return found == second.parameters.end() || found->second == parameter.second;
           });
}

Comparison compare(const ResultSet& old_set, const ResultSet& new_set, double threshold_percent) {
    check_threshold(threshold_percent);
    return Comparer(old_set, new_set, threshold_percent).run();
}

std::vector<std::size_t> suspects_of(const Comparison& comparison, const ResultSet& new_set) {
    std::set<std::pair<std::string_view, std::string>> suspects;
    for (const Change& change : comparison.changes) {
        const bool leans_slow = change.finding == Finding::undecided &&
                                change.ratio->value > 1 + comparison.threshold_percent / 100 / 2;
        if (!change.is_peer && (change.finding == Finding::slower || leans_slow))
            suspects.emplace(change.device, change.id());
    }
    std::vector<std::size_t> indices;
    for (std::size_t index = 0; index < new_set.results.size(); ++index) {
        const Result& result = new_set.results[index];
        if (suspects.contains({result.device, result.id()})) indices.push_back(index);
    }
    return indices;
}

}  // namespace nnbench
