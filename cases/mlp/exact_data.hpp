#pragma once

#include "harness/core/random.hpp"
#include "references/mlp/network.hpp"

// Integer data for which every value, delta and partial sum is representable, in any order of summation.
// Without `is_full_precision` all of them fit f16. With it, some sums need f32, and so do some f32 inputs.
namespace nnbench::mlp {

bool has_exact_data(const Network& network, bool is_full_precision);
/// Whether, at full precision, every 31 consecutive samples have a residual among them.
bool exact_data_reaches_every_tile(const Network& network);
void fill_exact(const Network& network, bool is_full_precision, Tensors& inputs, Noise noise);

}  // namespace nnbench::mlp
