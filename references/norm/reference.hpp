#pragma once

#include "harness/core/case.hpp"
#include "harness/core/random.hpp"
#include "harness/core/reference.hpp"

namespace nnbench::norm {

/// y, mean and rstd of groupnorm-swish or layernorm-swish.
Reference reference(const Case& problem, const Tensors& inputs, Noise noise);

}  // namespace nnbench::norm
