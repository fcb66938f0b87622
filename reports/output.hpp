#pragma once

#include <filesystem>

#include "harness/core/result.hpp"
#include "reports/comparison.hpp"

namespace nnbench {

/// Writes results.json and every report, each atomically. `comparison` is that of a baseline with `set`.
/// Throws RequestError if the folder cannot be written.
void write_reports(const ResultSet& set, const std::filesystem::path& folder,
                   const Comparison* comparison = nullptr);

}  // namespace nnbench
