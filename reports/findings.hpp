#pragma once

#include <string>

#include "harness/core/result.hpp"

// What the old and the new form of one result make of each other, for a baseline and for --versus alike.
namespace nnbench {

/// Throws RequestError unless it is a finite percentage of 0 or more.
void check_threshold(double threshold_percent);

/// Each way in which the new result answers for less than the old. Empty if there is none.
std::string describe_weakening(const Result& old_result, const Result& new_result);

/// With no `detail`, a result that did not pass gives its verdict and reason.
Change change_of(const Result& result, Finding finding, Severity severity = Severity::none,
                 std::string detail = {});
Change change_of_newcomer(const Result& after);
/// For two results of which at least one did not pass.
Change change_of_verdict(const Result& before, const Result& after);

/// Sets the ratio, the finding and the severity.
void judge_ratio(Change& change, const TimeRatio& ratio, double threshold_percent, bool is_cpu);

void sort_changes(Comparison& comparison);

}  // namespace nnbench
