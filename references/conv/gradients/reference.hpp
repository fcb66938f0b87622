#pragma once

#include "harness/core/case.hpp"
#include "harness/core/random.hpp"
#include "harness/core/reference.hpp"

// The gradients of a convolution and their bounds, which refer to `inputs`. docs/convolution-gradients.md
// derives them.
namespace nnbench {

Reference dgrad_reference(const Case& problem, const Tensors& inputs, Noise noise);
Reference wgrad_reference(const Case& problem, const Tensors& inputs, Noise noise);

}  // namespace nnbench
