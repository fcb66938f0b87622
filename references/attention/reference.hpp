#pragma once

#include "harness/core/case.hpp"
#include "harness/core/random.hpp"
#include "harness/core/reference.hpp"

namespace nnbench::attention {

/// `o` and `lse`.
Reference reference(const Case& problem, const Tensors& inputs, Noise noise);

}  // namespace nnbench::attention
