#pragma once

#include <span>

#include "harness/core/result.hpp"

// How far two runs' times can differ by chance. docs/regressions.md gives the model.
namespace nnbench {

struct TimingPair {
    const Timing* before = nullptr;
    const Timing* after = nullptr;
};

/// What one run's samples cannot show.
struct RunNoise {
    /// The deviation of a median between runs, as a share of it: clocks, temperature, where buffers lie.
    double share = 0;
    double timer_step_us = 0;
};

/// From every pair that two runs have for one device and API.
RunNoise estimate_noise(std::span<const TimingPair> pairs, bool is_cpu);

/// Both medians must be positive.
TimeRatio time_ratio(TimingPair pair, RunNoise noise);

/// The median and interval that every report shows. Those of a result that was measured again are moved to
/// the time that is compared.
Timing settled(const Timing& timing);

}  // namespace nnbench
