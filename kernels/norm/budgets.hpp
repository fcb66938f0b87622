#pragma once

#include <span>

#include "harness/core/case.hpp"
#include "kernels/common/reduction_tiling.hpp"

namespace nnbench::norm {

/// What the kernel `tiled` tries on this class of shape, the fastest first.
std::span<const reduction::Budget> tiled_budgets(const Case& problem, Api api);

}  // namespace nnbench::norm
