#pragma once

#include "harness/io/arguments.hpp"
#include "reports/gate.hpp"

// The command line's side of the gate, which a run, `report` and `compare` share.
namespace nnbench {

/// An option of globs takes every word that follows it, and a manifest or results that it took would never be
/// read.
CLI::Validator no_file_after(const char* option);

/// --allow, --complete and --no-complete.
void add_gate_options(CLI::App& app, GateOptions& options);

/// Prints the doubts on the standard error, and returns the exit status.
int conclude(const GateDecision& decision);

}  // namespace nnbench
