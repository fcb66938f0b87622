#pragma once

#include <string>

#include "harness/core/result.hpp"

// The text of each report file. docs/reports.md describes them.
namespace nnbench {

std::string to_csv(const ResultSet& set);

/// In Google Benchmark's format.
std::string to_benchmark_json(const ResultSet& set);

}  // namespace nnbench
