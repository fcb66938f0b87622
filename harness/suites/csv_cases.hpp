#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "harness/core/registry.hpp"

namespace nnbench {

/// One request for each row, or nothing if no line near the top is a header with the column `op`.
/// Throws RequestError with `file` and the line.
std::optional<std::vector<CaseRequest>> read_csv_cases(std::string_view file, std::string_view text,
                                                       const Registry& registry);

}  // namespace nnbench
