#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "harness/core/registry.hpp"

// What a line of a CSV file of cases is, and where it has two readings.
namespace nnbench {

using CsvRow = std::vector<std::string>;

inline constexpr std::string_view usual_delimiters = ",;\t";

std::string column_key(std::string_view cell);
bool is_remark_column(std::string_view key);
bool starts_as_comment(std::string_view line);

/// The header that the line is, if any. A column of row numbers may be headed `#`.
std::optional<CsvRow> header_in(std::string_view line, char delimiter);
/// Below the first header, where a case may have "op" as its name or note.
bool is_later_header(const CsvRow& row);
/// The line may be part of a row, or have a stray quote.
bool looks_like_case(std::string_view line, const CsvRow& header, char delimiter, const Registry& registry);

/// The rows of a table with another delimiter have one cell here, which may be in a column that is ignored.
void refuse_other_delimiter(std::string_view line, const CsvRow& header, char delimiter,
                            const Registry& registry);
/// An unquoted 0,5 or 1,024 is two cells, and shifts the rest into cells that were left empty.
void refuse_split_numbers(const CsvRow& header, const CsvRow& row);

}  // namespace nnbench
