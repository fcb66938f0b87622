#pragma once

#include <filesystem>

#include "harness/verify/expectation.hpp"

namespace nnbench {

/// Writes a result's inputs, outputs and references as .npy files, in `folder`/RESULT_ID/.
void write_dump(const std::filesystem::path& folder, const Result& result, const Expectation& expectation,
                const Snapshots& outputs);

/// Reads NAME.npy for each of the case's inputs.
Tensors read_inputs(const std::filesystem::path& folder, const Case& problem);

}  // namespace nnbench
