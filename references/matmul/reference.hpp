#pragma once

#include "harness/core/case.hpp"
#include "harness/core/random.hpp"
#include "harness/core/reference.hpp"

namespace nnbench::matmul {

/// Without `samples` it has every element.
Reference reference(const Case& problem, const Tensors& inputs, Noise noise, bool samples);

}  // namespace nnbench::matmul
