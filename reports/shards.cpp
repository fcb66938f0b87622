#include "reports/shards.hpp"

#include <algorithm>
#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace nnbench {
namespace {

struct Split {
    const Shard* example = nullptr;
    std::set<int> held;
};

std::vector<Split> splits_of(const ResultSet& set) {
    std::vector<Split> splits;
    for (const Shard& shard : set.shards) {
        const auto found = std::ranges::find_if(
            splits, [&](const Split& each) { return is_same_split(*each.example, shard); });
        (found == splits.end() ? splits.emplace_back(&shard) : *found).held.insert(shard.index);
    }
    return splits;
}

std::string how_splits_differ(const Shard& first, const Shard& second) {
    if (first.settings != second.settings)
        return fmt::format("seed or mode ({}; {})", first.settings, second.settings);
    if (first.count != second.count) return "count";
    return first.case_list != second.case_list ? "cases" : "kernels";
}

/// Empty if the run was not split, or the set holds every shard.
std::string describe_missing_shards(const ResultSet& set) {
    constexpr std::size_t most_named = 20;
    const std::vector<Split> splits = splits_of(set);
    std::vector<std::string> missing;
    for (const auto& [example, held] : splits) {
        for (int index = 1; index <= example->count && missing.size() <= most_named; ++index)
            if (!held.contains(index)) missing.push_back(fmt::format("{}/{}", index, example->count));
    }
    if (missing.empty()) return "";
    if (missing.size() > most_named) missing.back() = "and more";
    const Shard& first = set.shards.front();
    std::string preface;
    if (set.shards.size() == 1) preface = fmt::format("Shard {}/{} alone. ", first.index, first.count);
    if (splits.size() > 1) {
        preface = fmt::format("The shards come from {} different splits, which differ in {}. ", splits.size(),
                              how_splits_differ(first, *splits[1].example));
    }
    return fmt::format("{}Missing shard{}: {}.", preface, missing.size() == 1 ? "" : "s",
                       fmt::join(missing, ", "));
}

}  // namespace

std::string shard_settings(const ResultSet& set, bool on_cpu) {
    const char* timing = !set.method.timed ? "not timed" : set.method.cold_cache ? "cold cache" : "hot cache";
    return fmt::format("seed {}, {}, {}", set.seed, timing, on_cpu ? "CPU" : "GPU");
}

bool is_same_split(const Shard& first, const Shard& second) {
    return first.count == second.count && first.case_list == second.case_list &&
           first.kernel_list == second.kernel_list && first.settings == second.settings;
}

std::vector<std::string> gaps_in(const ResultSet& set) {
    std::vector<std::string> gaps;
    if (!set.complete) gaps.emplace_back("Incomplete: a run was interrupted, or is still going.");
    if (std::string missing = describe_missing_shards(set); !missing.empty())
        gaps.push_back(std::move(missing));
    return gaps;
}

std::vector<std::string> baseline_gaps(const ResultSet& baseline, const ResultSet& set) {
    const auto is_held = [&](const Shard& shard) {
        return std::ranges::any_of(baseline.shards, [&](const Shard& old) {
            return old.index == shard.index && old.count == shard.count && old.case_list == shard.case_list;
        });
    };
    if (!set.shards.empty() && std::ranges::all_of(set.shards, is_held))
        return gaps_in({.complete = baseline.complete});
    return gaps_in(baseline);
}

}  // namespace nnbench
