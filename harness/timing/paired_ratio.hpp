#pragma once

#include <span>

#include "harness/core/comparison.hpp"

namespace nnbench {

/// The times of two kernels, taken one after the other.
struct TimedRound {
    double old_us = 0;
    double new_us = 0;
};

/// With fewer, even their whole range holds the true median less than 99% of the time.
inline constexpr std::size_t fewest_paired_rounds = 8;

/// The median of the rounds' ratios, with its 99% interval from order statistics. A drift of the clock moves
/// both times of a round alike, and a disturbance spoils only the rounds that it hits. The interval also
/// allows for what sets two equal kernels apart in every round.
TimeRatio paired_ratio(std::span<const TimedRound> rounds);

/// Whether more would narrow the interval by little that matters.
bool are_enough_rounds(std::span<const TimedRound> rounds);

}  // namespace nnbench
