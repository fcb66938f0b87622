#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "harness/core/registry.hpp"
#include "harness/core/result.hpp"

namespace nnbench {

/// Every source of cases on a command line.
struct CaseSelection {
    std::vector<std::string> suites;
    std::vector<std::string> specifications;   ///< --case
    std::vector<std::filesystem::path> files;  ///< --cases
    std::optional<DType> dtype;
    Index random_count = 0;  ///< For each operation.
    std::uint64_t seed = 0;
    ModelOptions model;
    /// Cases from other programs' lists are skipped where this gives a reason.
    std::function<std::optional<std::string>(const Case&)> why_skip_foreign;
};

struct SelectedCase {
    Case problem;
    std::string origin;  ///< For messages: "shapes.csv:12".
};

struct SelectedCases {
    std::vector<SelectedCase> cases;
    std::vector<std::string> notes;  ///< What was skipped and why, and how many repeats were merged.
    std::vector<SkippedRows> skipped;
};

/// The cases in the order asked for, each with an id of its own. Throws RequestError with the file and the
/// line for bad input, and with the notes if no case is left.
SelectedCases select_cases(const CaseSelection& selection, const Registry& registry);

}  // namespace nnbench
