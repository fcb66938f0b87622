#pragma once

#include <string>

#include "reports/gate.hpp"

// The text of each report file. docs/reports.md describes them.
namespace nnbench {

std::string to_csv(const ResultSet& set, const GateDecision& decision = {});
/// In Google Benchmark's format.
std::string to_benchmark_json(const ResultSet& set, const GateDecision& decision = {});
std::string to_junit(const ResultSet& set, const GateDecision& decision = {});
std::string to_markdown(const ResultSet& set, const GateDecision& decision = {});
std::string to_html(const ResultSet& set, const GateDecision& decision = {});

}  // namespace nnbench
