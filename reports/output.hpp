#pragma once

#include <filesystem>

#include "reports/gate.hpp"

namespace nnbench {

/// Writes results.json and every report, each atomically, over whatever is there: a command goes through
/// OutputFolder. Throws RequestError if the folder cannot be written.
void write_reports(const ResultSet& set, const std::filesystem::path& folder,
                   const GateDecision& decision = {});

}  // namespace nnbench
