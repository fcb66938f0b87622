#include "reports/findings.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "harness/core/error.hpp"
#include "harness/core/precision_order.hpp"
#include "references/algorithms.hpp"

namespace nnbench {
namespace {

/// On a GPU, a slowdown past this is too large to wave through for lack of certainty.
constexpr double largest_undecided_ratio = 1.25;

Finding finding_of(const TimeRatio& ratio, double threshold_percent) {
    const double limit = 1 + threshold_percent / 100;
    if (ratio.value > limit) return ratio.low > 1 ? Finding::slower : Finding::undecided;
    if (ratio.value < 1 / limit) return ratio.high < 1 ? Finding::faster : Finding::undecided;
    // The same, if a change of the threshold's size would have stood out.
    return ratio.high / ratio.value <= limit ? Finding::same : Finding::undecided;
}

std::string verdict_and_reason(const Result& result) {
    return fmt::format("{}{}{}", to_string(result.verdict), result.reason.empty() ? "" : ": ", result.reason);
}

bool went_wrong(const Result& result) {
    return result.verdict != Verdict::pass && result.verdict != Verdict::unsupported;
}

}  // namespace

void check_threshold(double threshold_percent) {
    if (!std::isfinite(threshold_percent) || threshold_percent < 0)
        throw RequestError(
            fmt::format("the threshold must be a percentage of 0 or more, not {}", threshold_percent));
}

std::string describe_weakening(const Result& old_result, const Result& new_result) {
    const Promise& before = old_result.promise;
    const Promise& after = new_result.promise;
    std::vector<std::string> ways;
    if (!is_as_precise(after, before)) {
        const auto add = [&](std::string_view name, Precision Promise::* part) {
            if (!format_of(after.*part).holds(format_of(before.*part)))
                ways.push_back(
                    fmt::format("{} {} → {}", name, to_string(before.*part), to_string(after.*part)));
        };
        add("accumulate", &Promise::accumulate);
        add("factors", &Promise::factors);
        add("intermediates", &Promise::intermediates);
    }
    if (!algorithms::errs_no_more(after.algorithm, before.algorithm))
        ways.push_back(
            fmt::format("algorithm {} → {}", to_string(before.algorithm), to_string(after.algorithm)));
    if (before.deterministic && !after.deterministic) ways.emplace_back("no longer deterministic");
    for (const std::string& output : new_result.omits) {
        if (!std::ranges::contains(old_result.omits, output)) ways.push_back("now omits " + output);
    }
    for (const std::string& limit : new_result.view_limits) {
        if (!std::ranges::contains(old_result.view_limits, limit)) ways.push_back("now needs " + limit);
    }
    return fmt::to_string(fmt::join(ways, ", "));
}

Change change_of(const Result& result, Finding finding, Severity severity, std::string detail) {
    if (detail.empty() && result.verdict != Verdict::pass) detail = verdict_and_reason(result);
    return {.case_id = result.problem.id,
            .kernel = result.kernel,
            .device = result.device,
            .is_peer = result.is_peer,
            .finding = finding,
            .severity = severity,
            .detail = std::move(detail)};
}

Change change_of_newcomer(const Result& after) {
    if (!went_wrong(after)) return change_of(after, Finding::added);
    return change_of(after, Finding::broken, Severity::regression, "new → " + verdict_and_reason(after));
}

Change change_of_verdict(const Result& before, const Result& after) {
    const std::string detail =
        before.verdict == after.verdict
            ? ""
            : fmt::format("{} → {}", to_string(before.verdict), verdict_and_reason(after));
    if (after.verdict == Verdict::pass) {
        // A failure is not mended by promising less.
        std::string ways = before.verdict == Verdict::fail ? describe_weakening(before, after) : "";
        return ways.empty() ? change_of(after, Finding::fixed, Severity::none, detail)
                            : change_of(after, Finding::weakened, Severity::regression, std::move(ways));
    }
    if (before.verdict == Verdict::pass || (went_wrong(after) && !went_wrong(before)))
        return change_of(after, Finding::broken, Severity::regression, detail);
    return change_of(after, went_wrong(after) ? Finding::failing : Finding::unsupported, Severity::none,
                     detail);
}

void judge_ratio(Change& change, const TimeRatio& ratio, double threshold_percent, bool is_cpu) {
    const double too_slow = std::max(largest_undecided_ratio, 1 + threshold_percent / 100);
    change.ratio = ratio;
    change.finding = finding_of(ratio, threshold_percent);
    if (change.finding == Finding::slower) change.severity = Severity::regression;
    if (change.finding == Finding::undecided && !is_cpu && ratio.value > too_slow)
        change.severity = Severity::inconclusive;
}

void sort_changes(Comparison& comparison) {
    std::ranges::stable_sort(comparison.changes, {}, [](const Change& change) {
        return std::tuple(change.finding, change.ratio ? -change.ratio->value : 0);
    });
}

}  // namespace nnbench
