#include "harness/timing/paired_ratio.hpp"

#include <algorithm>
#include <vector>

#include "harness/timing/median.hpp"

namespace nnbench {

TimeRatio paired_ratio(std::span<const TimedRound> rounds) {
    std::vector<double> ratios;
    std::vector<double> old_times;
    for (const auto& [old_us, new_us] : rounds) {
        ratios.push_back(new_us / old_us);
        old_times.push_back(old_us);
    }
    const MedianInterval ratio = median_interval(std::move(ratios), 0.99);
    const double old_us = median_interval(std::move(old_times), 0.99).median;
    return {.old_us = old_us,
            .new_us = old_us * ratio.median,
            .value = ratio.median,
            .low = ratio.low,
            .high = ratio.high};
}

}  // namespace nnbench
