#include "reports/comparison.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>

#include <fmt/format.h>

#include "harness/core/error.hpp"
#include "reports/describe.hpp"
#include "reports/ranking.hpp"
#include "reports/text.hpp"

namespace nnbench {
namespace {

/// The old device for each new device's name.
using Counterparts = std::map<std::string_view, const DeviceRecord*>;

/// Pairs devices of one name, then the rest in order: a GPU with a GPU before a GPU with a CPU.
Counterparts pair_devices(const ResultSet& old_set, const ResultSet& new_set) {
    Counterparts counterparts;
    std::vector<const DeviceRecord*> unpaired;
    unpaired.reserve(old_set.devices.size());
    for (const DeviceRecord& device : old_set.devices) unpaired.push_back(&device);
    const auto pair_where = [&](const auto& matches) {
        for (const DeviceRecord& device : new_set.devices) {
            const auto found =
                std::ranges::find_if(unpaired, [&](auto* old) { return matches(*old, device); });
            if (found != unpaired.end() && counterparts.emplace(device.name, *found).second)
                unpaired.erase(found);
        }
    };
    pair_where([](const DeviceRecord& old, const DeviceRecord& device) { return old.name == device.name; });
    pair_where(
        [](const DeviceRecord& old, const DeviceRecord& device) { return old.is_cpu == device.is_cpu; });
    pair_where([](const DeviceRecord&, const DeviceRecord&) { return true; });
    return counterparts;
}

std::vector<std::string> differences(const ResultSet& old_set, const ResultSet& new_set,
                                     const Counterparts& counterparts) {
    std::vector<std::string> warnings;
    for (const auto& [name, old] : counterparts) {
        const DeviceRecord& device = device_named(new_set, name);
        if (old->name != device.name) {
            warnings.push_back(fmt::format("Different device: {} → {}.", describe(*old), describe(device)));
        } else if (!old->uuid.empty() && !device.uuid.empty() && old->uuid != device.uuid) {
            warnings.push_back(fmt::format("Different device: another {}.", describe(device)));
        }
        for (const auto& [api, driver] : device.drivers) {
            const auto before = old->drivers.find(api);
            if (before != old->drivers.end() && before->second != driver)
                warnings.push_back(fmt::format("Different {} driver: {} → {}.", api, before->second, driver));
        }
        if (device.is_cpu)
            warnings.push_back(
                fmt::format("{} is a CPU, where only large changes can be told from noise.", name));
    }
    if (old_set.method != new_set.method)
        warnings.push_back(
            fmt::format("Different method: {} → {}.", describe(old_set.method), describe(new_set.method)));
    if (!old_set.complete) warnings.emplace_back("The old run is incomplete.");
    if (!new_set.complete) warnings.emplace_back("The new run is incomplete.");
    return warnings;
}

Finding judge(const TimeRatio& ratio, double threshold_percent) {
    const double limit = 1 + threshold_percent / 100;
    if (ratio.value > limit) return ratio.low > 1 ? Finding::slower : Finding::undecided;
    if (ratio.value < 1 / limit) return ratio.high < 1 ? Finding::faster : Finding::undecided;
    // The same, if a change of the threshold's size would have stood out.
    return ratio.high / ratio.value <= limit ? Finding::same : Finding::undecided;
}

std::string verdict_and_reason(const Result& result) {
    return fmt::format("{}{}{}", to_string(result.verdict), result.reason.empty() ? "" : ": ", result.reason);
}

/// The finding that needs no times, or `same` if they decide it.
Finding finding_by_verdict(const Result& before, const Result& after) {
    const bool passed = before.verdict == Verdict::pass;
    const bool passes = after.verdict == Verdict::pass;
    if (passed != passes) return passed ? Finding::broken : Finding::fixed;
    if (!passes) return after.verdict == Verdict::unsupported ? Finding::unsupported : Finding::failing;
    if (!is_same_work(before.problem, after.problem)) return Finding::redefined;
    return time_of(before) && time_of(after) ? Finding::same : Finding::untimed;
}

Change change_of(const Result& result, Finding finding) {
    return {.id = result.id(),
            .device = result.device,
            .is_peer = result.is_peer,
            .finding = finding,
            .detail = result.verdict == Verdict::pass ? "" : verdict_and_reason(result)};
}

/// The timed pairs of one device and API, which share a timer and a level of noise.
struct TimedGroup {
    bool is_cpu = false;
    std::vector<TimingPair> pairs;
    std::vector<std::size_t> positions;  ///< In Comparison::changes.
};

void judge_times(const TimedGroup& group, Comparison& comparison) {
    const RunNoise noise = estimate_noise(group.pairs, group.is_cpu);
    for (std::size_t index = 0; index < group.pairs.size(); ++index) {
        Change& change = comparison.changes[group.positions[index]];
        change.ratio = time_ratio(group.pairs[index], noise);
        change.finding = judge(*change.ratio, comparison.threshold_percent);
        if (const std::size_t count = group.pairs[index].after->remeasured_us.size(); count > 0)
            change.detail = "measured again " + counted(count, "time");
    }
}

}  // namespace

bool is_same_work(const CaseRecord& first, const CaseRecord& second) {
    return std::ranges::all_of(first.parameters, [&](const auto& parameter) {
        const auto found = second.parameters.find(parameter.first);
        return found == second.parameters.end() || found->second == parameter.second;
    });
}

Comparison compare(const ResultSet& old_set, const ResultSet& new_set, double threshold_percent) {
    if (!std::isfinite(threshold_percent) || threshold_percent < 0)
        throw RequestError(
            fmt::format("the threshold must be a percentage of 0 or more, not {}", threshold_percent));
    const Counterparts counterparts = pair_devices(old_set, new_set);
    Comparison comparison{.threshold_percent = threshold_percent,
                          .warnings = differences(old_set, new_set, counterparts)};

    std::map<std::pair<std::string_view, std::string>, const Result*> unmatched;
    for (const Result& result : old_set.results) unmatched[{result.device, result.id()}] = &result;
    std::map<std::pair<std::string_view, std::string_view>, TimedGroup> groups;
    bool any_in_common = false;
    for (std::size_t index = 0; index < new_set.results.size(); ++index) {
        const Result& after = new_set.results[index];
        Change& change = comparison.changes.emplace_back(change_of(after, Finding::added));
        change.new_index = index;
        const auto device = counterparts.find(after.device);
        if (device == counterparts.end()) continue;
        const auto match = unmatched.extract({device->second->name, change.id});
        if (match.empty()) continue;
        const Result& before = *match.mapped();
        change.finding = finding_by_verdict(before, after);
        any_in_common =
            any_in_common || (change.finding != Finding::unsupported && change.finding != Finding::redefined);
        if (before.verdict != after.verdict)
            change.detail = fmt::format("{} → {}", to_string(before.verdict), verdict_and_reason(after));
        if (change.finding == Finding::redefined)
            change.detail = fmt::format("{} → {}", describe(before.problem.parameters),
                                        describe(after.problem.parameters));
        if (change.finding != Finding::same) continue;
        TimedGroup& group = groups[{after.device, after.api}];
        group.is_cpu = device->second->is_cpu || device_named(new_set, after.device).is_cpu;
        group.pairs.push_back({.before = &*before.timing, .after = &*after.timing});
        group.positions.push_back(index);
    }
    if (!any_in_common) throw RequestError("the two result sets have no result in common that ran");
    if (groups.empty())
        comparison.warnings.emplace_back("No result has a time in both runs: only verdicts were compared.");
    for (const auto& [key, group] : groups) judge_times(group, comparison);
    for (const auto& [key, result] : unmatched)
        comparison.changes.push_back(change_of(*result, Finding::missing));

    std::ranges::stable_sort(comparison.changes, {}, [](const Change& change) {
        return std::tuple(change.finding, change.ratio ? -change.ratio->value : 0);
    });
    return comparison;
}

bool Comparison::has_regression() const {
    return std::ranges::any_of(changes, &Change::is_regression);
}

std::vector<std::size_t> Comparison::suspects() const {
    std::vector<std::size_t> indices;
    for (const Change& change : changes) {
        const bool leans_slow =
            change.finding == Finding::undecided && change.ratio->value > 1 + threshold_percent / 100 / 2;
        if (!change.is_peer && (change.finding == Finding::slower || leans_slow))
            indices.push_back(*change.new_index);
    }
    std::ranges::sort(indices);
    return indices;
}

}  // namespace nnbench
