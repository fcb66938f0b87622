#pragma once

#include "harness/core/operation.hpp"

namespace nnbench::optim {

std::vector<Trial> trials(const Case& problem, const Promise& promise);
std::optional<std::string> why_uncheckable(const Case& problem, const Promise& promise);
Tensors make_inputs(const Case& problem, const Trial& trial, Noise noise);

}  // namespace nnbench::optim
