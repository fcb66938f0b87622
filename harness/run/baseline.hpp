#pragma once

#include "harness/run/events.hpp"
#include "harness/run/request.hpp"
#include "harness/run/schedule.hpp"

namespace nnbench {

/// Compares a finished run with a baseline. Samples within one run understate the noise between runs, so
/// results that look slower are measured again, in new processes, and `set` gets those times too.
Comparison compare_with_baseline(const ResultSet& baseline, ResultSet& set,
                                 std::span<const Schedule> schedules, const RunRequest& request,
                                 const EventHandler& on_event);

}  // namespace nnbench
