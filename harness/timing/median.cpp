#include "harness/timing/median.hpp"

#include <algorithm>
#include <cmath>

namespace nnbench {
namespace {

/// The largest k for which k or fewer of `count` samples lie below the true median at most 2.5% of the time.
Index lower_rank(Index count) {
    double log_term = static_cast<double>(-count) * std::log(2.0);
    double tail = std::exp(log_term);
    for (Index rank = 0;; ++rank) {
        log_term += std::log(static_cast<double>(count - rank) / static_cast<double>(rank + 1));
        tail += std::exp(log_term);
        if (tail > 0.025) return rank;
    }
}

}  // namespace

Timing summarise(std::vector<double> samples_us, double target_width) {
    std::vector<double> sorted = samples_us;
    std::ranges::sort(sorted);
    const Index count = std::ssize(sorted);
    const Index rank = lower_rank(count);
    Timing timing{.samples_us = std::move(samples_us),
                  .median_us = (sorted[(count - 1) / 2] + sorted[count / 2]) / 2,
                  .low_us = sorted[rank],
                  .high_us = sorted[count - 1 - rank]};
    timing.noisy = count < fewest_samples_for_interval ||
                   timing.high_us - timing.low_us > target_width * timing.median_us;
    return timing;
}

}  // namespace nnbench
