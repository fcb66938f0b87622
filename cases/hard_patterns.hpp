#pragma once

#include <vector>

#include "harness/core/operation.hpp"

namespace nnbench {

/// The real trial, after hard data that deals `patterns` patterns out in turn to a case's `units` (rows,
/// elements). A case with fewer units than patterns gets as many trials as it takes to see each one.
/// A promise of f16 gets trials of its own, since some patterns lie outside the range of its arithmetic.
std::vector<Trial> trials_with_patterns(const Promise& promise, Index units, Index patterns);

/// Whether one of those trials must keep to what f16 arithmetic can carry.
bool is_for_f16(const Trial& trial);

/// The pattern of the first unit in one of those trials.
Index first_pattern(const Trial& trial, Index units);

}  // namespace nnbench
