#pragma once

#include <string>

#include "harness/core/result.hpp"
#include "reports/comparison.hpp"

// The text of each report file. docs/reports.md describes them.
namespace nnbench {

std::string to_csv(const ResultSet& set);

/// In Google Benchmark's format.
std::string to_benchmark_json(const ResultSet& set);

/// These take the comparison of a baseline with `set`, or null.
std::string to_junit(const ResultSet& set, const Comparison* comparison);
std::string to_markdown(const ResultSet& set, const Comparison* comparison);
std::string to_html(const ResultSet& set, const Comparison* comparison);

}  // namespace nnbench
