#pragma once

#include <functional>

#include "harness/core/arithmetic.hpp"

namespace nnbench {

/// The cores that this process may use.
int thread_count();

/// Calls `work(begin, end)` on all cores, for each piece [i * grain, (i + 1) * grain) of [0, count).
/// The pieces do not depend on the number of cores. An exception reaches the caller.
void parallel_for(Index count, Index grain, const std::function<void(Index begin, Index end)>& work);

/// A grain for loops that do a few operations on each element.
inline constexpr Index element_grain = Index{1} << 17;

}  // namespace nnbench
