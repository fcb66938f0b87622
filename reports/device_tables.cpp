#include "reports/device_tables.hpp"

#include <algorithm>
#include <map>
#include <set>

#include <fmt/format.h>

#include "reports/comparison.hpp"
#include "reports/device_model.hpp"
#include "reports/roofline.hpp"
#include "reports/shards.hpp"

namespace nnbench {
namespace {

bool has_only_peers(const DeviceTable& table) {
    return !table.results.empty() && std::ranges::all_of(table.results, &Result::is_peer);
}

std::vector<DeviceTable> one_table_for_each_device(std::span<const LabelledSet> sets) {
    std::vector<DeviceTable> tables;
    for (const LabelledSet& source : sets) {
        for (const DeviceRecord& device : source.set.devices) {
            DeviceTable& table = tables.emplace_back(&source, device);
            table.origins = {{&source, device.name}};
            for (const Result& result : source.set.results)
                if (result.device == device.name) table.results.push_back(&result);
        }
    }
    return tables;
}

bool is_same_card(const DeviceTable& table, const DeviceTable& part) {
    const std::string& first = table.device.uuid;
    const std::string& second = part.device.uuid;
    if (!first.empty() && first == second) return true;
    // Shards run on whichever cards of a model are free, and a peer spells a UUID in its own way.
    const bool model_is_enough = first.empty() || second.empty() || has_only_peers(part) ||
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
bool results_fit(const DeviceTable& table, const DeviceTable& part) {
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

/// Shards of the same cases that differ in kernels, seed or mode would pass for one run in one table.
bool are_rival_shards(const ResultSet& first, const ResultSet& second) {
    if (first.shards.empty() || second.shards.empty()) return false;
    const Shard one = shards_of(first).front();
    const Shard other = shards_of(second).front();
    return one.case_list == other.case_list && !is_same_split(one, other);
}

bool can_join(const DeviceTable& table, const DeviceTable& part) {
    return table.source != part.source && is_same_card(table, part) &&
           !are_rival_shards(table.source->set, part.source->set) &&
           table.source->set.method.cold_cache == part.source->set.method.cold_cache &&
           drivers_agree(table.device, part.device) && results_fit(table, part);
}

void join(DeviceTable& table, const DeviceTable& part) {
    DeviceRecord& device = table.device;
    device.is_cpu = device.is_cpu || part.device.is_cpu;
    if (!has_only_peers(part) && !device.uuid.contains(part.device.uuid))
        device.uuid += (device.uuid.empty() ? "" : ", ") + part.device.uuid;
    device.drivers.insert(part.device.drivers.begin(), part.device.drivers.end());
    for (const auto& [api, limits] : part.device.limits)
        device.limits[api] = best_of(device.limits[api], limits);
    table.results.insert(table.results.end(), part.results.begin(), part.results.end());
    table.origins.insert(table.origins.end(), part.origins.begin(), part.origins.end());
}

std::vector<DeviceTable> join_tables(std::vector<DeviceTable> parts) {
    std::ranges::stable_partition(parts, [](const DeviceTable& part) { return !has_only_peers(part); });
    std::vector<DeviceTable> tables;
    for (DeviceTable& part : parts) {
        bool joined = false;
        for (DeviceTable& table : tables) {
            // Peers join every table of their card, so that two commits are held to the same yardstick.
            if ((joined && !has_only_peers(part)) || !can_join(table, part)) continue;
            join(table, part);
            joined = true;
        }
        if (!joined) tables.push_back(std::move(part));
    }
    return tables;
}

void name_apart(std::vector<DeviceTable>& tables, bool any_cold) {
    std::multiset<std::string> original;
    for (const DeviceTable& table : tables) original.insert(table.device.name);
    std::set<std::string> taken;
    for (DeviceTable& table : tables) {
        const bool stands_out = any_cold && !table.source->set.method.cold_cache;
        std::string name = table.device.name;
        if (stands_out || original.count(name) > 1)
            name += fmt::format(" [{}{}]", table.source->label, stands_out ? ", hot cache" : "");
        table.device.name = name;
        for (int copy = 2; !taken.insert(table.device.name).second; ++copy)
            table.device.name = fmt::format("{} #{}", name, copy);
    }
}

}  // namespace

std::vector<Shard> shards_of(const ResultSet& set) {
    std::vector<Shard> shards = set.shards;
    for (Shard& shard : shards) {
        if (shard.settings.empty())
            shard.settings = shard_settings(set, std::ranges::any_of(set.devices, &DeviceRecord::is_cpu));
    }
    return shards;
}

std::vector<DeviceTable> device_tables_of(std::span<const LabelledSet> sets) {
    std::vector<DeviceTable> tables = join_tables(one_table_for_each_device(sets));
    name_apart(tables,
               std::ranges::any_of(sets, [](const LabelledSet& each) { return each.set.method.cold_cache; }));
    return tables;
}

}  // namespace nnbench
