#pragma once

#include <vector>

#include "harness/core/operation.hpp"
#include "references/mlp/network.hpp"

namespace nnbench::mlp {

std::vector<Trial> trials(const Case& problem, const Promise& promise);
Tensors make_inputs(const Case& problem, const Trial& trial, Noise noise);

}  // namespace nnbench::mlp
