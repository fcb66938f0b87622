#pragma once

#include "cases/capacity.hpp"

namespace nnbench {

/// Exact inputs for wgrad in which every pixel counts, however many there are. x repeats along each axis, so
/// distant pixels of dy have the same window. Most such pairs cancel, which keeps dw within its dtype. A
/// kernel that loses a tile or a split, or rounds a partial sum, is left with what the other halves add up
/// to. The sums must be those of f32.
Tensors mirrored_wgrad_inputs(const Case& problem, const Capacity& capacity, Noise noise);

}  // namespace nnbench
