#pragma once

#include "harness/core/case.hpp"
#include "harness/core/random.hpp"
#include "harness/core/reference.hpp"

namespace nnbench::norm {

/// dx, and dgamma and dbeta where the case has them. In a large case only dx is sampled.
Reference backward_reference(const Case& problem, const Tensors& inputs, Noise noise);

}  // namespace nnbench::norm
