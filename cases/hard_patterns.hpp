#pragma once

#include <vector>

#include "cases/capacity.hpp"

namespace nnbench {

/// The real trial, after hard data that deals `patterns` patterns out in turn to a case's `units` (rows,
/// elements). A case with fewer units than patterns gets as many trials as it takes to see each one.
/// A smaller capacity gets hard trials of its own, since some patterns lie outside it.
std::vector<Trial> trials_with_patterns(const Case& problem, const Capacity& capacity, Index units,
                                        Index patterns);

/// The pattern of the first unit in one of those trials.
Index first_pattern(const Trial& trial, Index units);

}  // namespace nnbench
