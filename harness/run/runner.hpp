#pragma once

#include "harness/run/events.hpp"
#include "harness/run/request.hpp"

namespace nnbench {

struct RunOutcome {
    ResultSet set;
    GateDecision decision;
    /// False if nothing was checked, so that `out` keeps the results that it had.
    bool is_written = false;
};

/// Checks and times what the request asks for, and writes the results and reports. It prints nothing.
/// Throws RequestError and Interrupted, after it has written the results that were finished.
RunOutcome run_request(const RunRequest& request, const Registry& registry, const EventHandler& on_event);

}  // namespace nnbench
