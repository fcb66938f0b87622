#pragma once

#include <string>
#include <vector>

#include "reports/describe.hpp"
#include "reports/ranking.hpp"

namespace nnbench {

/// The step that takes longest. Null if there is no profile.
const StepProfile* slowest_step(const Result& result);

/// One line on which limit binds. Empty for a result with no rates, or where the limits were not measured.
std::string describe_bottleneck(const Standing& standing);

/// That line, each launch with its resources, the clock, the profiler's command and the earlier form's time.
std::vector<Fact> profile_facts(const Standing& standing);

}  // namespace nnbench
