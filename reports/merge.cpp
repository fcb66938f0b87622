#include "reports/merge.hpp"

#include <algorithm>
#include <set>
#include <tuple>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "reports/describe.hpp"
#include "reports/device_tables.hpp"
#include "reports/selection.hpp"
#include "reports/shards.hpp"

namespace nnbench {
namespace {

std::string describe_run(const LabelledSet& source) {
    const ResultSet& set = source.set;
    const std::string version = set.nnbench_version.empty() ? "" : ", nnbench " + set.nnbench_version;
    return fmt::format("{}: {} ({}{}, seed {}; {})", source.label, set.command, set.date, version, set.seed,
                       describe(set.method));
}

template <typename Value>
void add_new(std::vector<Value>& values, const std::vector<Value>& added) {
    for (const Value& value : added)
        if (!std::ranges::contains(values, value)) values.push_back(value);
}

/// What the merged set calls a device of one source. A baseline's device keeps its name.
std::string merged_name(std::span<const DeviceTable> tables, const LabelledSet& source,
                        const std::string& device) {
    const auto table = std::ranges::find_if(tables, [&](const DeviceTable& each) {
        return std::ranges::contains(each.origins, std::pair(&source, device));
    });
    return table == tables.end() ? device : table->device.name;
}

void add_request(ResultSet& merged, const LabelledSet& source, std::span<const DeviceTable> tables) {
    const ResultSet& set = source.set;
    std::ranges::move(shards_of(set), std::back_inserter(merged.shards));
    for (const Selection& selection : set.selections) add_selection(merged.selections, selection);
    if (set.selections.empty() && !std::ranges::all_of(set.results, &Result::is_peer))
        add_selection(merged.selections, {});
    add_new(merged.skipped, set.skipped);
    std::vector<UntriedHazards> untried = set.untried;
    for (UntriedHazards& each : untried) each.device = merged_name(tables, source, each.device);
    add_new(merged.untried, untried);
}

/// One run's --allow must not excuse another's faults. What it accepted in its own run stays marked.
std::vector<std::string> shared_allow_globs(std::span<const LabelledSet> sets) {
    std::vector<std::string> globs;
    for (const LabelledSet& source : sets) add_new(globs, source.set.allow);
    for (const LabelledSet& source : sets) {
        const ResultSet& set = source.set;
        if (std::ranges::all_of(set.results, &Result::is_peer)) continue;
        std::erase_if(globs,
                      [&](const std::string& glob) { return !std::ranges::contains(set.allow, glob); });
    }
    return globs;
}

/// "No regression" must not seem to speak for a run that had no baseline, least of all for a sibling shard.
void note_uncompared(std::span<const LabelledSet> sets, Comparison& merged) {
    for (const auto& [label, set] : sets) {
        if (set.comparison || !set.complete || std::ranges::all_of(set.results, &Result::is_peer)) continue;
        const std::vector<Shard> own = shards_of(set);
        std::set<int> compared;
        for (const LabelledSet& other : sets) {
            for (const Shard& shard : shards_of(other.set))
                if (other.set.comparison && !own.empty() && is_same_split(shard, own.front()))
                    compared.insert(shard.index);
        }
        if (!compared.empty() && !compared.contains(own.front().index)) {
            merged.mismatches.push_back(
                fmt::format("The shard in {} was compared with nothing, unlike others of its run. Give "
                            "--baseline or --versus to all or to none.",
                            label));
        } else {
            merged.warnings.push_back(fmt::format("{} was compared with nothing.", label));
        }
    }
}

/// One comparison with the changes of them all. A result that several shards miss is listed once.
std::optional<Comparison> merge_comparisons(std::span<const LabelledSet> sets,
                                            std::span<const DeviceTable> tables) {
    std::optional<Comparison> merged;
    std::set<std::tuple<std::string, std::string, Finding, Severity, bool>> seen;
    for (const LabelledSet& source : sets) {
        const auto& comparison = source.set.comparison;
        if (!comparison) continue;
        if (!merged) merged = Comparison{.threshold_percent = 0};
        merged->threshold_percent = std::max(merged->threshold_percent, comparison->threshold_percent);
        add_new(merged->warnings, comparison->warnings);
        add_new(merged->mismatches, comparison->mismatches);
        add_new(merged->baseline_gaps, comparison->baseline_gaps);
        for (Change change : comparison->changes) {
            change.device = merged_name(tables, source, change.device);
            if (change.finding != Finding::unselected &&
                seen.emplace(change.device, change.id(), change.finding, change.severity, change.allowed)
                    .second)
                merged->changes.push_back(std::move(change));
        }
    }
    if (!merged) return merged;
    std::ranges::stable_sort(merged->changes, {}, &Change::finding);
    note_uncompared(sets, *merged);
    return merged;
}

}  // namespace

ResultSet merge(std::span<const LabelledSet> sets) {
    if (sets.empty()) return {};
    if (sets.size() == 1) return sets.front().set;
    const std::vector<DeviceTable> tables = device_tables_of(sets);
    const ResultSet& first = (tables.empty() ? sets.front() : *tables.front().source).set;
    ResultSet merged{.nnbench_version = first.nnbench_version, .seed = first.seed, .method = first.method};
    std::vector<std::string> runs;
    std::vector<std::string> labels;
    for (const LabelledSet& source : sets) {
        const ResultSet& set = source.set;
        runs.push_back(describe_run(source));
        if (!set.label.empty()) add_new(labels, {set.label});
        merged.date = std::max(merged.date, set.date);
        merged.complete = merged.complete && set.complete;
        merged.method.timed = merged.method.timed || set.method.timed;
        merged.method.cold_cache = merged.method.cold_cache && set.method.cold_cache;
    }
    merged.command = fmt::to_string(fmt::join(runs, "\n"));
    merged.label = fmt::to_string(fmt::join(labels, " + "));

    for (const LabelledSet& source : sets) add_request(merged, source, tables);
    merged.allow = shared_allow_globs(sets);
    merged.comparison = merge_comparisons(sets, tables);
    for (const DeviceTable& table : tables) {
        merged.devices.push_back(table.device);
        for (const Result* result : table.results)
            merged.results.emplace_back(*result).device = table.device.name;
    }
    return merged;
}

}  // namespace nnbench
