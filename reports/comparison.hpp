#pragma once

#include <cstddef>
#include <iosfwd>
#include <string>
#include <vector>

#include "harness/core/result.hpp"

namespace nnbench {

/// Throws RequestError if the threshold is negative.
Comparison compare(const ResultSet& old_set, const ResultSet& new_set, double threshold_percent);

/// Samples that are taken in turn see much smaller changes than two runs do.
inline constexpr double default_paired_threshold_percent = 1;

/// From each result's `versus`.
Comparison compare_with_earlier_forms(const ResultSet& set, double threshold_percent);

/// The indices of the new results that are worth measuring again: slower, or undecided on the slow side.
/// Add the medians to their `Timing::remeasured_us` and compare again.
std::vector<std::size_t> suspects_of(const Comparison& comparison, const ResultSet& new_set);

/// Whether two records with one id are the same work. A key that only one of them has is no difference.
bool is_same_work(const CaseRecord& first, const CaseRecord& second);

/// Whether a summary should list it.
bool is_news(const Change& change);

/// " (peer)", " (allowed)" or nothing.
std::string remarks_on(const Change& change);
/// "100 µs → 112 µs, 1.120× (1.078 to 1.163)", then the detail.
std::string describe(const Change& change);
/// "1 slower, 40 same".
std::string describe_findings(const Comparison& comparison);
/// "2 regressions at a threshold of 5%".
std::string conclusion_of(const Comparison& comparison);

void print_comparison(std::ostream& out, const Comparison& comparison);

}  // namespace nnbench
