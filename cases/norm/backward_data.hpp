#pragma once

#include "harness/core/operation.hpp"

namespace nnbench::norm {

std::vector<Trial> backward_trials(const Case& problem, const Promise& promise);
Tensors make_backward_inputs(const Case& problem, const Trial& trial, Noise noise);

}  // namespace nnbench::norm
