#pragma once

#include <span>

#include "harness/run/events.hpp"
#include "harness/run/supervisor.hpp"

namespace nnbench {

struct FaultOutcome {
    const Fault* fault = nullptr;
    int cases_tried = 0;
    /// The first result that failed a check.
    std::optional<Result> catch_result;
    /// Why it could not run on the last case that was passed over.
    std::string obstacle;
};

/// Runs each faulty kernel over its suite, as any kernel would be run, until a check stops it.
std::vector<FaultOutcome> run_faults(std::span<const Fault* const> faults, const Registry& registry,
                                     Supervisor& supervisor, std::uint64_t seed,
                                     const EventHandler& on_event);

}  // namespace nnbench
