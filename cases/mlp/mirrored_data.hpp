#pragma once

#include "harness/core/random.hpp"
#include "references/mlp/network.hpp"

// Training data in which one lost or repeated tile of samples shows, in the loss and in each layer's
// gradients. A few samples have a large residual, in pairs of opposite sign. The rest are padding with none.
namespace nnbench::mlp {

/// How many trials share out the batch; 0 if it is short enough for the other trials.
Index mirrored_trials(const Network& network, bool sums_in_f16);

void fill_mirrored(const Network& network, bool sums_in_f16, Index trial, Tensors& inputs, Noise noise);

}  // namespace nnbench::mlp
