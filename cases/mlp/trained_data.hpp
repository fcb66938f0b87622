#pragma once

#include "cases/capacity.hpp"
#include "references/mlp/network.hpp"

// What trained networks and their batches have, and random numbers do not. Each changes real-valued inputs.
namespace nnbench::mlp {

/// In every layer that can spare them: units with no weights, with no use, and with a bias that shuts them.
void prune_units(const Network& network, Tensors& inputs);

/// The same, with zeros among the features, the weights and the targets, and a run of samples that is
/// padding. In some cases all of x, all biases or the whole last layer are zero.
void prune(const Network& network, Tensors& inputs, Noise noise);

/// Scales some samples until their largest value in any layer is near the top of the range.
void enlarge_samples(const Network& network, const Capacity& capacity, Tensors& inputs, Noise noise);

}  // namespace nnbench::mlp
