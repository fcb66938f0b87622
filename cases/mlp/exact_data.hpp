#pragma once

#include "cases/capacity.hpp"
#include "references/mlp/network.hpp"

// Integer data for which every value, delta and partial sum is representable, in any order of summation.
// Where the capacity allows it, some sums need f32, and so do some inputs.
namespace nnbench::mlp {

bool has_exact_data(const Network& network, const Capacity& capacity);
/// Whether every 31 consecutive samples have a residual among them.
bool exact_data_reaches_every_tile(const Network& network, const Capacity& capacity);
void fill_exact(const Network& network, const Capacity& capacity, Tensors& inputs, Noise noise);

}  // namespace nnbench::mlp
