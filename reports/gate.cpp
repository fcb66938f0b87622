#include "reports/gate.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "reports/comparison.hpp"
#include "reports/roofline.hpp"
#include "reports/selection.hpp"
#include "reports/shards.hpp"

namespace nnbench {
namespace {

void doubt_gaps(const ResultSet& set, const GateRules& rules, std::vector<Doubt>& doubts) {
    const auto add = [&](std::string_view preface, const std::vector<std::string>& gaps) {
        for (const std::string& gap : gaps) {
            doubts.push_back({"incomplete",
                              fmt::format("{}{} Run what is lacking, or give --no-complete to accept a part.",
                                          preface, gap)});
        }
    };
    add("", rules.is_one_shard ? gaps_in({.complete = set.complete}) : gaps_in(set));
    if (set.comparison) add("The baseline is not whole. ", set.comparison->baseline_gaps);
}

void doubt_comparison(const Comparison& comparison, std::vector<Doubt>& doubts) {
    for (const std::string& mismatch : comparison.mismatches) doubts.push_back({"mismatch", mismatch});
    const auto count = std::ranges::count_if(comparison.changes, &Change::is_inconclusive);
    if (count == 0) return;
    const Change& first = *std::ranges::find_if(comparison.changes, &Change::is_inconclusive);
    doubts.push_back(
        {"inconclusive", fmt::format("{}{} may be slower, and is {}: {}. Time both runs again on a quiet "
                                     "device, give it a larger case, or name it in --allow.",
                                     first.id(), count > 1 ? fmt::format(", like {} more,", count - 1) : "",
                                     to_string(first.finding), describe(first))});
}

void doubt_lost_workers(const ResultSet& set, std::vector<Doubt>& doubts) {
    const auto found = std::ranges::find_if(
        set.results, [](const Result& result) { return result.has_suspect_worker() && !result.allowed; });
    if (found == set.results.end()) return;
    doubts.push_back(
        {"inconclusive",
         fmt::format("At {}, {} while no kernel was running. One that ran before may have damaged its "
                     "memory. Run the kernels one at a time, or name the case in --allow.",
                     found->problem.id, found->lost_worker->cause)});
}

std::string why_nothing_ran(const ResultSet& set) {
    if (set.results.empty())
        return set.complete && !set.shards.empty() ? "this shard has no case; use fewer shards"
                                                   : "there are no results";
    const Result& first = set.results.front();
    return fmt::format(
        "every result is unsupported or a peer's failure, such as {} ({}). Choose other cases or kernels",
        first.id(), first.reason);
}

}  // namespace

bool has_checked_anything(const ResultSet& set) {
    return std::ranges::any_of(set.results, [](const Result& result) {
        return result.verdict == Verdict::pass || result.is_failure();
    });
}

GateDecision decide(const ResultSet& set, const GateRules& rules) {
    GateDecision decision;
    if (rules.needs_complete) doubt_gaps(set, rules, decision.doubts);
    if (!has_checked_anything(set)) {
        decision.doubts.push_back({"unchecked", fmt::format("nothing ran: {}.", why_nothing_ran(set))});
    } else if (set.complete) {
        for (std::string& text : unmet_demands(set))
            decision.doubts.push_back({"unchecked", std::move(text)});
    }
    doubt_lost_workers(set, decision.doubts);
    if (set.comparison) doubt_comparison(*set.comparison, decision.doubts);

    const auto is_fault = [&](const Result& result) {
        return !result.allowed && !result.is_peer &&
               ((result.is_failure() && !rules.counts_only_new_failures) || has_impossible_rate(result, set));
    };
    decision.has_fault =
        std::ranges::any_of(set.results, is_fault) ||
        (set.comparison && std::ranges::any_of(set.comparison->changes, &Change::is_regression));
    return decision;
}

}  // namespace nnbench
