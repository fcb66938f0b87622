#pragma once

#include "harness/run/sweep.hpp"
#include "reports/comparison.hpp"

namespace nnbench {

/// Compares a finished run with a baseline. Samples within one run understate the noise between runs, so
/// results that look slower are measured again, in new processes, and `set` gets those times too.
Comparison compare_with_baseline(const ResultSet& baseline, ResultSet& set, double threshold_percent,
                                 std::span<const Schedule> schedules, const SweepOptions& options);

}  // namespace nnbench
