#pragma once

#include "harness/run/request.hpp"
#include "harness/run/schedule.hpp"

namespace nnbench {

/// How many workers share the schedule's device, so that one uses it while the others work on the host.
/// `devices` are run at once, on `cores` in all.
int count_workers(const RunRequest& request, const Schedule& schedule, int devices, int cores);

}  // namespace nnbench
