#pragma once

#include <cstddef>

#include "harness/core/parallel.hpp"

namespace nnbench {

/// A grain for loops that copy or compare bytes: about 50 µs of one core's time.
inline constexpr Index byte_grain = Index{512} << 10;

/// One core copies at a fraction of the memory's rate, and less where it first touches the pages.
void copy_on_all_cores(std::byte* to, const std::byte* from, Index bytes);

}  // namespace nnbench
