#pragma once

#include <string_view>

#include "harness/run/runner.hpp"
#include "reports/repeated_refusals.hpp"

// With --events, the standard output is one JSON object a line. docs/usage.md lists them.
namespace nnbench {

void print_event(const Event& event, const Method& method, RepeatedRefusals& refusals);
void print_finished_event(const RunOutcome& outcome);
void print_error_event(std::string_view cause);

}  // namespace nnbench
