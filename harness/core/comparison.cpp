#include "harness/core/comparison.hpp"

#include <array>
#include <utility>

#include "harness/core/names.hpp"

namespace nnbench {
namespace {

constexpr std::array<std::string_view, 15> finding_names{
    "broken",    "weakened", "slower",   "missing", "redefined", "failing",     "fixed",     "faster",
    "undecided", "added",    "replaced", "same",    "untimed",   "unsupported", "unselected"};
constexpr std::array<std::string_view, 3> severity_names{"none", "regression", "inconclusive"};

}  // namespace

std::string_view to_string(Finding finding) {
    return finding_names.at(std::to_underlying(finding));
}

std::string_view to_string(Severity severity) {
    return severity_names.at(std::to_underlying(severity));
}

Finding parse_finding(std::string_view text) {
    return static_cast<Finding>(choose("finding", text, finding_names));
}

Severity parse_severity(std::string_view text) {
    return static_cast<Severity>(choose("severity", text, severity_names));
}

}  // namespace nnbench
