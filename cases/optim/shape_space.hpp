#pragma once

#include "harness/core/shape_space.hpp"
#include "references/optim/settings.hpp"

namespace nnbench::optim {

/// Any nearer to 1, and f32 no longer resolves the first bias correction.
inline constexpr double max_beta = 0.99999;
inline constexpr Index max_step = 1'000'000'000;

const ShapeSpace& shape_space(Rule rule);

}  // namespace nnbench::optim
