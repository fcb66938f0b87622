#include "reports/selection.hpp"

#include <algorithm>
#include <iterator>
#include <optional>

#include <fmt/format.h>

#include "harness/suites/filter.hpp"

namespace nnbench {
namespace {

bool selects(const Selection& selection, const Result& result, bool has_its_device) {
    const CaseRecord& problem = result.problem;
    Filter filter{.exclude = selection.exclude};
    for (const Demand& glob : selection.filters) filter.include.push_back(glob.value);
    const bool names_a_device = !selection.device.empty() && selection.device != "all";
    // The case that replaces a substitute may fall to any shard.
    const bool is_elsewhere = std::ranges::binary_search(selection.other_shards, problem.id) ||
                              (!problem.stands_in_for.empty() && !selection.other_shards.empty());
    return filter.selects(problem.id, result.kernel) &&
           selection.dtype.value_or(problem.dtype) == problem.dtype && !is_elsewhere &&
           (has_its_device || !names_a_device);
}

/// The same for every shard of one run.
Selection without_shard(Selection selection) {
    selection.other_shards.clear();
    selection.device.clear();
    for (Demand& demand : selection.filters) demand.runs_in_other_shard = false;
    for (Demand& demand : selection.manifests) demand.runs_in_other_shard = false;
    return selection;
}

/// Why none of the results that `belongs` picks ran. Nothing if one did, or if all of them are allowed.
std::optional<std::string> why_idle(const ResultSet& set, const auto& belongs, bool is_absence_allowed) {
    const Result* skipped = nullptr;
    bool any = false;
    for (const Result& result : set.results) {
        if (!belongs(result)) continue;
        if (result.verdict != Verdict::unsupported) return std::nullopt;
        any = true;
        if (!result.allowed && skipped == nullptr) skipped = &result;
    }
    if (skipped != nullptr)
        return fmt::format("all its results are unsupported, such as {} ({})", skipped->id(),
                           skipped->reason);
    if (any || is_absence_allowed) return std::nullopt;
    return "the cases, the filters or the device leave it no result";
}

}  // namespace

bool was_asked_for(const ResultSet& set, const Result& other, bool has_its_device) {
    return set.selections.empty() || std::ranges::any_of(set.selections, [&](const Selection& selection) {
               return selects(selection, other, has_its_device);
           });
}

void add_selection(std::vector<Selection>& selections, const Selection& added) {
    const auto sibling = std::ranges::find(selections, without_shard(added), without_shard);
    if (sibling == selections.end() || sibling->other_shards.empty() != added.other_shards.empty()) {
        if (!std::ranges::contains(selections, added)) selections.push_back(added);
        return;
    }
    std::vector<std::string> in_neither;
    std::ranges::set_intersection(sibling->other_shards, added.other_shards, std::back_inserter(in_neither));
    sibling->other_shards = std::move(in_neither);
    if (sibling->device != added.device) sibling->device.clear();
    for (const auto demands : {&Selection::filters, &Selection::manifests}) {
        for (std::size_t index = 0; index < (added.*demands).size(); ++index)
            (*sibling.*demands)[index].runs_in_other_shard |= (added.*demands)[index].runs_in_other_shard;
    }
}

std::vector<std::string> unmet_demands(const ResultSet& set) {
    const auto is_allowed = [&](const std::string& case_id, const std::string& kernel) {
        return !set.allow.empty() && Filter{.include = set.allow}.selects(case_id, kernel);
    };
    std::vector<std::string> unmet;
    for (const Selection& selection : set.selections) {
        const auto check = [&](std::string_view option, const Demand& demand, const auto& belongs,
                               bool is_absence_allowed) {
            if (demand.runs_in_other_shard && !selection.other_shards.empty()) return;
            if (const auto cause = why_idle(set, belongs, is_absence_allowed)) {
                unmet.push_back(
                    fmt::format("{} {} checked nothing: {}. Give it cases that it takes, drop it, or name "
                                "its results in --allow.",
                                option, demand.value, *cause));
            }
        };
        for (const Demand& manifest : selection.manifests) {
            check(
                "--kernel", manifest,
                [&](const Result& result) {
                    return std::ranges::contains(manifest.kernels,
                                                 result.problem.operation + '/' + result.kernel);
                },
                std::ranges::all_of(manifest.kernels, [&](const std::string& entry) {
                    const auto slash = entry.find('/');
                    return is_allowed(entry.substr(0, slash) + "/*", entry.substr(slash + 1));
                }));
        }
        for (const Demand& glob : selection.filters) {
            const Filter alone{.include = {glob.value}};
            check(
                "--filter", glob,
                [&](const Result& result) { return alone.selects(result.problem.id, result.kernel); },
                is_allowed(glob.value, ""));
        }
    }
    return unmet;
}

}  // namespace nnbench
