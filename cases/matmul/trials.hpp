#pragma once

#include "harness/core/operation.hpp"

namespace nnbench::matmul {

std::vector<Trial> trials(const Case& problem, const Promise& promise);
Tensors make_inputs(const Case& problem, const Trial& trial, Noise noise);

}  // namespace nnbench::matmul
