#pragma once

#include <filesystem>

#include "harness/verify/expectation.hpp"

namespace nnbench {

/// Writes a trial's case, and its inputs and references as .npy files, in `folder`/RESULT_ID/. It removes the
/// outputs that another trial left there.
void dump_trial(const std::filesystem::path& folder, const Result& result, const Expectation& expectation);
/// Adds a run's outputs.
void dump_outputs(const std::filesystem::path& folder, const Result& result, const Snapshots& outputs);

/// Reads NAME.npy for each of the case's inputs.
Tensors read_inputs(const std::filesystem::path& folder, const Case& problem);

}  // namespace nnbench
