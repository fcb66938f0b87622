#pragma once

#include "harness/io/arguments.hpp"
#include "reports/gate.hpp"

// The command line's side of the gate, which a run, `report` and `compare` share.
namespace nnbench {

/// --allow, --complete and --no-complete.
void add_gate_options(CLI::App& app, GateOptions& options);

/// Prints the doubts on the standard error, and returns the exit status.
int conclude(const GateDecision& decision);

}  // namespace nnbench
