#include "harness/timing/paired_ratio.hpp"

#include <algorithm>
#include <vector>

#include "harness/timing/median.hpp"

namespace nnbench {
namespace {

constexpr std::size_t wanted_rounds = 30;
/// Of the rounds' own interval: well within a change of 1%.
constexpr double wanted_width = 0.004;
/// Two copies of one kernel differ by up to about half of this in every round, by where their code and
/// commands lie. No number of rounds averages that out.
constexpr double placement_us = 0.1;

TimeRatio ratio_of_rounds(std::span<const TimedRound> rounds) {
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

}  // namespace

TimeRatio paired_ratio(std::span<const TimedRound> rounds) {
    TimeRatio ratio = ratio_of_rounds(rounds);
    const double margin = 1 + placement_us / ratio.old_us;
    ratio.low /= margin;
    ratio.high *= margin;
    return ratio;
}

bool are_enough_rounds(std::span<const TimedRound> rounds) {
    if (rounds.size() < wanted_rounds) return false;
    const TimeRatio ratio = ratio_of_rounds(rounds);
    return ratio.high - ratio.low <= ratio.value * std::max(wanted_width, placement_us / 2 / ratio.old_us);
}

}  // namespace nnbench
