#pragma once

#include "harness/core/random.hpp"
#include "harness/core/tensor.hpp"

namespace nnbench::norm {

/// Fills gamma and beta, where `inputs` has them. Hard data has what training leaves of them, and betas of up
/// to `largest_beta`.
void fill_affine(Tensors& inputs, bool is_hard, double largest_beta, Noise noise);

}  // namespace nnbench::norm
