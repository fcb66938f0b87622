#pragma once

#include "cases/capacity.hpp"
#include "references/mlp/network.hpp"

// Training data in which one lost or repeated tile of samples shows, in the loss and in each layer's
// gradients. A few samples have a large residual, in pairs of opposite sign. The rest are padding with none.
namespace nnbench::mlp {

/// How many trials share out the batch; 0 if it is short enough for the other trials.
Index mirrored_trials(const Network& network, const Capacity& capacity);

void fill_mirrored(const Network& network, const Capacity& capacity, Index trial, Tensors& inputs,
                   Noise noise);

}  // namespace nnbench::mlp
