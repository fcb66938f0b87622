#pragma once

#include "harness/core/operation.hpp"
#include "references/mlp/network.hpp"

namespace nnbench::mlp {

/// Turns real-valued inputs into a network in which each hidden unit passes on one unit of the layer before,
/// with a slope near 1 or -1, so that neither errors grow nor gradients vanish. No sum cancels, and no ReLU
/// is at its kink. Without `has_wide_sums` the residuals stay small enough to be summed in 16 bits.
void lay_paths(const Network& network, bool has_wide_sums, Tensors& inputs, Noise noise);

/// Only the weights and biases of those paths. Each output is about `last_scale` times a hidden unit.
void lay_path_weights(const Network& network, double last_scale, Tensors& inputs, Noise noise);

/// Paths into a last layer whose weights have either sign, so that each of many outputs is a visible share of
/// a hidden unit's delta. The paths keep the errors that this layer returns small. The weights are sized for
/// `fed` outputs.
void lay_fan_out(const Network& network, Index fed, Tensors& inputs, Noise noise);

}  // namespace nnbench::mlp
