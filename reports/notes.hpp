#pragma once

#include <string>
#include <vector>

#include "reports/gate.hpp"

namespace nnbench {

/// What a reader must know before trusting the set: a CPU device, impossible rates, what is allowed, its
/// gaps, skipped rows and hazards that could not be tried.
std::vector<std::string> notes_of(const ResultSet& set);

/// The same, after the decision's doubts.
std::vector<std::string> notes_of(const ResultSet& set, const GateDecision& decision);

}  // namespace nnbench
