#pragma once

#include <span>

#include "harness/run/events.hpp"
#include "harness/run/request.hpp"
#include "harness/run/schedule.hpp"

namespace nnbench {

/// Runs all devices' schedules at once, and stores and reports results as they come. `set` gets the devices
/// and the results, and keeps those that were finished if this throws.
void run_schedules(const RunRequest& request, std::span<const Schedule> schedules, ResultSet& set,
                   const EventHandler& on_event);

}  // namespace nnbench
