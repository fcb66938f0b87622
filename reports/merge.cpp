#include "reports/merge.hpp"

#include <algorithm>
#include <map>
#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "reports/comparison.hpp"
#include "reports/describe.hpp"
#include "reports/roofline.hpp"

namespace nnbench {
namespace {

/// One device's results: at first from one set, then with those that joined them.
struct Column {
    const LabelledSet* source = nullptr;
    DeviceRecord device;
    std::vector<const Result*> results;

    [[nodiscard]] bool has_only_peers() const {
        return !results.empty() && std::ranges::all_of(results, &Result::is_peer);
    }
};

std::vector<Column> columns_of(std::span<const LabelledSet> sets) {
    std::vector<Column> columns;
    for (const LabelledSet& source : sets) {
        for (const DeviceRecord& device : source.set.devices) {
            Column& column = columns.emplace_back(&source, device);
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
    return model_is_enough && table.device.name == part.device.name;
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

bool can_join(const Column& table, const Column& part) {
    return table.source != part.source && is_same_card(table, part) &&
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
        merged.shards.insert(merged.shards.end(), set.shards.begin(), set.shards.end());
    }
    merged.command = fmt::to_string(fmt::join(runs, "\n"));

    name_apart(tables, any_cold);
    for (const Column& table : tables) {
        merged.devices.push_back(table.device);
        for (const Result* result : table.results)
            merged.results.emplace_back(*result).device = table.device.name;
    }
    return merged;
}

}  // namespace nnbench
