#pragma once

#include "harness/timing/stopwatch.hpp"

namespace nnbench {

/// The device's copy bandwidth and arithmetic rates, through the stopwatch's backend.
Limits measure_limits(Stopwatch& stopwatch);

}  // namespace nnbench
