#pragma once

#include "harness/run/events.hpp"
#include "reports/repeated_refusals.hpp"

namespace nnbench {

/// Prints a run's results on the standard output as they come, and all else on the standard error.
class ConsolePrinter {
public:
    explicit ConsolePrinter(const Method& method) : cold_cache_(method.cold_cache) {}

    void operator()(const Event& event);

private:
    bool cold_cache_;
    RepeatedRefusals refusals_;
};

}  // namespace nnbench
