#pragma once

#include <string>
#include <vector>

#include "harness/core/result.hpp"

// --allow: results or cases whose failure, regression, absence or skipping is accepted.
namespace nnbench {

/// Stores the globs with the set, and marks the results and changes that they accept.
void allow(ResultSet& set, const std::vector<std::string>& globs);

/// A sentence for each glob, with what it accepted.
std::vector<std::string> describe_allowed(const ResultSet& set);

}  // namespace nnbench
