#include "harness/timing/median.hpp"

#include <algorithm>
#include <cmath>

namespace nnbench {
namespace {

/// The largest k for which k or fewer of `count` samples lie below the true median with at most this
/// probability.
Index lower_rank(Index count, double probability) {
    double log_term = static_cast<double>(-count) * std::log(2.0);
    double tail = std::exp(log_term);
    for (Index rank = 0;; ++rank) {
        log_term += std::log(static_cast<double>(count - rank) / static_cast<double>(rank + 1));
        tail += std::exp(log_term);
        if (tail > probability) return rank;
    }
}

}  // namespace

MedianInterval median_interval(std::vector<double> values, double confidence) {
    std::ranges::sort(values);
    const Index count = std::ssize(values);
    const Index rank = lower_rank(count, (1 - confidence) / 2);
    return {(values[(count - 1) / 2] + values[count / 2]) / 2, values[rank], values[count - 1 - rank]};
}

Timing summarise(std::vector<double> samples_us, double target_width) {
    const auto [median, low, high] = median_interval(samples_us, 0.95);
    const Index count = std::ssize(samples_us);
    Timing timing{.samples_us = std::move(samples_us), .median_us = median, .low_us = low, .high_us = high};
    timing.noisy = count < fewest_samples_for_interval ||
                   timing.high_us - timing.low_us > target_width * timing.median_us;
    return timing;
}

}  // namespace nnbench
