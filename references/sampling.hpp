#pragma once

#include <vector>

#include "harness/core/case.hpp"
#include "harness/core/random.hpp"
#include "harness/core/reference.hpp"

namespace nnbench {

/// Which of `count` units (rows, pixels, elements) to compute: both ends, random places, and the units
/// around every multiple of 2^31 bytes in each tensor that has `unit_bytes` bytes to a unit.
/// Each place is a run of about `run` units.
std::vector<IndexRange> sample_units(Index count, const std::vector<Index>& unit_bytes, Index run,
                                     Noise noise);

/// Sorts the ranges and joins those that touch.
std::vector<IndexRange> merge_ranges(std::vector<IndexRange> ranges);

Index total_size(const std::vector<IndexRange>& ranges);

}  // namespace nnbench
