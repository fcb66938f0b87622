#pragma once

#include "harness/core/case.hpp"
#include "harness/core/random.hpp"
#include "harness/core/reference.hpp"

namespace nnbench::optim {

/// One step of sgd, adam or lion: w, then m and v where the rule has them.
Reference reference(const Case& problem, const Tensors& inputs, Noise noise);

}  // namespace nnbench::optim
