#pragma once

#include "harness/core/case.hpp"
#include "harness/core/random.hpp"
#include "harness/core/reference.hpp"

namespace nnbench::softmax {

/// x may be −∞, but not in a whole row. A large case is sampled by whole rows.
Reference reference(const Case& problem, const Tensors& inputs, Noise noise);

}  // namespace nnbench::softmax
