#pragma once

#include "harness/core/case.hpp"
#include "harness/core/random.hpp"

// What trained models have, and random numbers do not. Each changes inputs that are already filled in, and
// keeps exact data exact.
namespace nnbench {

/// Dead channels, pruned weights, blocks of zeros and zero biases. With `empties_outputs`, also filters and
/// samples that are zero throughout, and in some cases a whole tensor.
void prune_conv_inputs(const Case& problem, bool empties_outputs, Tensors& inputs, Noise noise);

/// Takes integers of up to 7 to the top of `range`: x in some channels and w in others, with the other factor
/// as much smaller. Some filters pass a large channel on unchanged, and some have only the largest bias.
/// `headroom` is the power of two that an algorithm's transforms need.
void enlarge_conv_inputs(const Case& problem, const NumberFormat& range, int headroom, Tensors& inputs,
                         Noise noise);

}  // namespace nnbench
