#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "reports/comparison.hpp"
#include "reports/findings.hpp"
#include "reports/ranking.hpp"

namespace nnbench {
namespace {

Change change_from_earlier_form(const Result& after, const ResultSet& set, double threshold_percent) {
    const auto& [verdict, reason, promise, ratio, omits, view_limits] = *after.versus;
    if (verdict == Verdict::unsupported && after.verdict != Verdict::unsupported)
        return change_of_newcomer(after);
    const Result before{
        .promise = promise, .verdict = verdict, .reason = reason, .omits = omits, .view_limits = view_limits};
    if (verdict != Verdict::pass || after.verdict != Verdict::pass) return change_of_verdict(before, after);
    if (std::string ways = describe_weakening(before, after); !ways.empty())
        return change_of(after, Finding::weakened, Severity::regression, std::move(ways));
    if (!set.method.timed) return change_of(after, Finding::untimed);
    if (!ratio)
        return change_of(after, Finding::untimed, Severity::inconclusive,
                         "the two could not be timed in turn");
    Change change = change_of(after, Finding::same);
    judge_ratio(change, *ratio, threshold_percent, device_named(set, after.device).is_cpu);
    return change;
}

}  // namespace

Comparison compare_with_earlier_forms(const ResultSet& set, double threshold_percent) {
    check_threshold(threshold_percent);
    Comparison comparison{.threshold_percent = threshold_percent};
    std::map<std::string, bool> was_compared;
    for (const Result& result : set.results) {
        if (!result.versus) {
            if (result.is_user && !result.is_peer && result.verdict != Verdict::unsupported)
                comparison.changes.push_back(change_of_newcomer(result));
            continue;
        }
        comparison.changes.push_back(change_from_earlier_form(result, set, threshold_percent));
        if (result.verdict != Verdict::unsupported)
            was_compared[result.kernel] |= result.versus->verdict != Verdict::unsupported;
    }
    for (const auto& [kernel, is_compared] : was_compared) {
        if (!is_compared)
            comparison.mismatches.push_back(
                fmt::format("The earlier form of {} supports none of its cases. Choose others.", kernel));
    }
    if (std::ranges::none_of(set.results, [](const Result& result) { return result.versus.has_value(); }))
        comparison.mismatches.emplace_back(
            "No kernel that has an earlier form ran. Choose other cases or filters.");
    if (!set.method.timed) comparison.warnings.emplace_back("No times were compared, only verdicts.");
    sort_changes(comparison);
    return comparison;
}

}  // namespace nnbench
