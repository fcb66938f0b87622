#pragma once

#include "cases/capacity.hpp"
#include "references/mlp/network.hpp"

// The bound on a sum over a wide layer can hide a tile of it. In a thin network only a few units of each
// layer, evenly spaced, have weights.
namespace nnbench::mlp {

/// How many trials share out the units; 0 if every layer is narrow enough for the other trials.
Index thin_trials(const Network& network, const Capacity& capacity);

/// Thins dense random weights, and keeps the size of their sums. At most `fed_outputs` outputs keep any.
void thin_out(const Network& network, const Capacity& capacity, Index trial, Index fed_outputs,
              HostTensor& w);

}  // namespace nnbench::mlp
