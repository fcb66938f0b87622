#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "harness/core/case.hpp"

// Holds a kernel that is simulated on the host to an operation's reference, with no device.
namespace nnbench::test {

/// Whole tensors by name, not yet rounded to their dtypes.
using Outputs = std::map<std::string, std::vector<double>>;
using Simulation = std::function<Outputs(const Tensors& inputs)>;

/// The worst error over its bound, under an f32 promise. NaN counts as infinite.
double error_ratio(const Case& problem, const Tensors& inputs, const Outputs& actual);

/// The worst `error_ratio` in all the trials.
double worst_error_ratio(const Case& problem, const Simulation& simulation);

/// The largest difference from the reference in the real trial, relative where the value is above 1.
double largest_difference(const Case& problem, const Simulation& simulation);

}  // namespace nnbench::test
