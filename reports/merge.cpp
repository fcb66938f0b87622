#include "reports/merge.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "reports/comparison.hpp"
#include "reports/describe.hpp"
#include "reports/device_model.hpp"
#include "reports/roofline.hpp"
#include "reports/selection.hpp"
#include "reports/shards.hpp"

namespace nnbench {
namespace {

/// One device's results: at first from one set, then with those that joined them.
struct Column {
    const LabelledSet* source = nullptr;
    DeviceRecord device;
    std::vector<const Result*> results;
    std::vector<std::pair<const LabelledSet*, std::string>>
        origins;  ///< Each set, and its name for the device.

    [[nodiscard]] bool has_only_peers() const {
        return !results.empty() && std::ranges::all_of(results, &Result::is_peer);
    }
};

std::vector<Column> columns_of(std::span<const LabelledSet> sets) {
    std::vector<Column> columns;
    for (const LabelledSet& source : sets) {
        for (const DeviceRecord& device : source.set.devices) {
            Column& column = columns.emplace_back(&source, device);
            column.origins = {{&source, device.name}};
            for (const Result& result : source.set.results)
                if (result.device == device.name) column.results.push_back(&result);
        }
    }
    return columns;
}

bool is_same_card(const Column& table, const Column& part) {
    const std::string& first = table.device.uuid;
    const std::string& second = part.device.uuid;
    if (!first.empty() && first == second) return true;
    // Shards run on whichever cards of a model are free, and a peer spells a UUID in its own way.
    const bool model_is_enough = first.empty() || second.empty() || part.has_only_peers() ||
                                 (!table.source->set.shards.empty() && !part.source->set.shards.empty());
    return model_is_enough && is_same_model(table.device.name, part.device.name);
}

bool drivers_agree(const DeviceRecord& first, const DeviceRecord& second) {
    return std::ranges::all_of(first.drivers, [&](const auto& driver) {
        const auto other = second.drivers.find(driver.first);
        return other == second.drivers.end() || other->second == driver.second;
    });
}

/// No result is in both, and no case id stands for two different cases.
bool results_fit(const Column& table, const Column& part) {
    std::multimap<std::string_view, const Result*> by_case;
    for (const Result* result : table.results) by_case.emplace(result->problem.id, result);
    return std::ranges::all_of(part.results, [&](const Result* result) {
        const auto [first, last] = by_case.equal_range(result->problem.id);
        return std::all_of(first, last, [&](const auto& entry) {
            return entry.second->kernel != result->kernel &&
                   is_same_work(entry.second->problem, result->problem);
        });
    });
}

std::vector<Shard> shards_of(const ResultSet& set) {
    std::vector<Shard> shards = set.shards;
    for (Shard& shard : shards) {
        if (shard.settings.empty())
            shard.settings = shard_settings(set, std::ranges::any_of(set.devices, &DeviceRecord::is_cpu));
    }
    return shards;
}

/// Shards of the same cases that differ in kernels, seed or mode would pass for one run in one table.
bool are_rival_shards(const ResultSet& first, const ResultSet& second) {
    if (first.shards.empty() || second.shards.empty()) return false;
    const Shard one = shards_of(first).front();
    const Shard other = shards_of(second).front();
    return one.case_list == other.case_list && !is_same_split(one, other);
}

bool can_join(const Column& table, const Column& part) {
    return table.source != part.source && is_same_card(table, part) &&
           !are_rival_shards(table.source->set, part.source->set) &&
           table.source->set.method.cold_cache == part.source->set.method.cold_cache &&
           drivers_agree(table.device, part.device) && results_fit(table, part);
}

void join(Column& table, const Column& part) {
    DeviceRecord& device = table.device;
    device.is_cpu = device.is_cpu || part.device.is_cpu;
    if (!part.has_only_peers() && !device.uuid.contains(part.device.uuid))
        device.uuid += (device.uuid.empty() ? "" : ", ") + part.device.uuid;
    device.drivers.insert(part.device.drivers.begin(), part.device.drivers.end());
    for (const auto& [api, limits] : part.device.limits)
        device.limits[api] = best_of(device.limits[api], limits);
    table.results.insert(table.results.end(), part.results.begin(), part.results.end());
    table.origins.insert(table.origins.end(), part.origins.begin(), part.origins.end());
}

std::vector<Column> join_columns(std::vector<Column> parts) {
    std::ranges::stable_partition(parts, [](const Column& part) { return !part.has_only_peers(); });
    std::vector<Column> tables;
    for (Column& part : parts) {
        bool joined = false;
        for (Column& table : tables) {
            // Peers join every table of their card, so that two commits are held to the same yardstick.
            if ((joined && !part.has_only_peers()) || !can_join(table, part)) continue;
            join(table, part);
            joined = true;
        }
        if (!joined) tables.push_back(std::move(part));
    }
    return tables;
}

void name_apart(std::vector<Column>& tables, bool any_cold) {
    std::multiset<std::string> original;
    for (const Column& table : tables) original.insert(table.device.name);
    std::set<std::string> taken;
    for (Column& table : tables) {
        const bool stands_out = any_cold && !table.source->set.method.cold_cache;
        std::string name = table.device.name;
        if (stands_out || original.count(name) > 1)
            name += fmt::format(" [{}{}]", table.source->label, stands_out ? ", hot cache" : "");
        table.device.name = name;
        for (int copy = 2; !taken.insert(table.device.name).second; ++copy)
            table.device.name = fmt::format("{} #{}", name, copy);
    }
}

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
std::string merged_name(std::span<const Column> tables, const LabelledSet& source,
                        const std::string& device) {
    const auto table = std::ranges::find_if(tables, [&](const Column& each) {
        return std::ranges::contains(each.origins, std::pair(&source, device));
    });
    return table == tables.end() ? device : table->device.name;
}

void add_request(ResultSet& merged, const LabelledSet& source, std::span<const Column> tables) {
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

/// One comparison with the changes of them all. A result that several shards miss is listed once.
std::optional<Comparison> merge_comparisons(std::span<const LabelledSet> sets,
                                            std::span<const Column> tables) {
    std::optional<Comparison> merged;
    std::set<std::tuple<std::string, std::string, Finding, Severity, bool>> seen;
    for (const LabelledSet& source : sets) {
        const auto& comparison = source.set.comparison;
        if (!comparison) continue;
        if (!merged) merged = Comparison{.threshold_percent = comparison->threshold_percent};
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
    if (merged) std::ranges::stable_sort(merged->changes, {}, &Change::finding);
    return merged;
}

}  // namespace

ResultSet merge(std::span<const LabelledSet> sets) {
    if (sets.empty()) return {};
    if (sets.size() == 1) return sets.front().set;
    std::vector<Column> tables = join_columns(columns_of(sets));
    const ResultSet& first = (tables.empty() ? sets.front() : *tables.front().source).set;
    ResultSet merged{.nnbench_version = first.nnbench_version, .seed = first.seed, .method = first.method};
    std::vector<std::string> runs;
    bool any_cold = false;
    for (const LabelledSet& source : sets) {
        const ResultSet& set = source.set;
        runs.push_back(describe_run(source));
        any_cold = any_cold || set.method.cold_cache;
        merged.date = std::max(merged.date, set.date);
        merged.complete = merged.complete && set.complete;
        merged.method.timed = merged.method.timed || set.method.timed;
        merged.method.cold_cache = merged.method.cold_cache && set.method.cold_cache;
    }
    merged.command = fmt::to_string(fmt::join(runs, "\n"));
    std::vector<std::string> labels;
    for (const LabelledSet& each : sets) {
        if (!each.set.label.empty() && !std::ranges::contains(labels, each.set.label))
            labels.push_back(each.set.label);
    }
    merged.label = fmt::to_string(fmt::join(labels, " + "));

    name_apart(tables, any_cold);
    for (const LabelledSet& source : sets) add_request(merged, source, tables);
    merged.allow = shared_allow_globs(sets);
    merged.comparison = merge_comparisons(sets, tables);
    for (const Column& table : tables) {
        merged.devices.push_back(table.device);
        for (const Result* result : table.results)
            merged.results.emplace_back(*result).device = table.device.name;
    }
    return merged;
}

}  // namespace nnbench
