#pragma once

#include "harness/core/case.hpp"
#include "harness/core/random.hpp"
#include "harness/core/reference.hpp"

namespace nnbench::norm {

/// All the elements of an output that is shaped as x is, or a sample of them in a large case.
std::vector<IndexRange> checked_elements(const Case& problem, std::string_view output, Noise noise);

/// y, mean and rstd of a forward pass.
Reference reference(const Case& problem, const Tensors& inputs, Noise noise);

}  // namespace nnbench::norm
