#pragma once

#include "harness/core/case.hpp"
#include "harness/core/random.hpp"
#include "harness/core/reference.hpp"

namespace nnbench {

/// The direct convolution and its bounds, which refer to `inputs`.
Reference conv_reference(const Case& problem, const Tensors& inputs, Noise noise);

}  // namespace nnbench
