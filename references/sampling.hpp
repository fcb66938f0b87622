#pragma once

#include <vector>

#include "harness/core/case.hpp"
#include "harness/core/random.hpp"
#include "harness/core/reference.hpp"

namespace nnbench {

/// Past either of these a reference is computed for a sample of the elements.
inline constexpr Index max_fully_checked_elements = Index{1} << 28;
inline constexpr double max_fully_checked_flops = 0x1p40;

bool is_sampled(const Case& problem);

/// Which of `count` units (rows, pixels, elements) to compute: both ends, random places, and the units
/// around every multiple of 2^31 bytes in each tensor that has `unit_bytes` bytes to a unit.
/// Each place is a run of about `run` units.
std::vector<IndexRange> sample_units(Index count, const std::vector<Index>& unit_bytes, Index run,
                                     Noise noise);

/// Sorts the ranges and joins those that touch.
std::vector<IndexRange> merge_ranges(std::vector<IndexRange> ranges);

Index total_size(const std::vector<IndexRange>& ranges);

}  // namespace nnbench
