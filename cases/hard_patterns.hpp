#pragma once

#include <vector>

#include "harness/core/operation.hpp"

namespace nnbench {

/// Hard data that deals `patterns` patterns out in turn to a case's `units` (rows, elements). A case with
/// fewer units than patterns gets as many trials as it takes to see each one.
std::vector<Trial> hard_pattern_trials(Index units, Index patterns);

/// The pattern of the first unit in one of those trials.
Index first_pattern(const Trial& trial, Index units);

}  // namespace nnbench
