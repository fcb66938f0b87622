#pragma once

#include <vector>

#include "harness/core/result.hpp"

namespace nnbench {

/// With fewer samples, even their whole range holds the true median less than 95% of the time.
inline constexpr Index fewest_samples_for_interval = 6;

struct MedianInterval {
    double median = 0;
    double low = 0;
    double high = 0;
};

/// From order statistics, which assume nothing of the distribution.
MedianInterval median_interval(std::vector<double> values, double confidence);

/// The median and its 95% interval.
/// It is noisy if the interval is wider than `target_width` of the median.
Timing summarise(std::vector<double> samples_us, double target_width);

}  // namespace nnbench
