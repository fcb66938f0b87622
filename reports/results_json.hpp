#pragma once

#include <string>
#include <string_view>

#include "harness/core/result.hpp"
#include "reports/results_folder.hpp"

namespace nnbench {

/// Raised when a field is removed or changes its meaning. Readers skip fields that they do not know.
inline constexpr int results_format_version = 1;

/// One line. NaN, infinities and bytes that are not UTF-8 all come back as they were.
std::string to_json(const Result& result);
/// The text of results.json, with one line for each result.
std::string to_json(const ResultSet& set);

/// These throw RequestError that names the fault and the field.
Result result_from_json(std::string_view text);
ResultSet result_set_from_json(std::string_view text);

}  // namespace nnbench
