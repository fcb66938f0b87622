#include "harness/suites/csv_lines.hpp"

#include <algorithm>
#include <array>
#include <ranges>

#include <fmt/format.h>

#include "harness/core/error.hpp"
#include "harness/core/names.hpp"
#include "harness/suites/csv_rows.hpp"

namespace nnbench {
namespace {

constexpr std::string_view digits = "0123456789";
/// Any other unknown column is an error, since it may be a misspelt key.
constexpr std::array<std::string_view, 8> remark_columns{"#",        "note",   "notes",   "comment",
                                                         "comments", "remark", "remarks", "description"};

/// Every operation has a required key, so a header has at least two columns.
bool is_header(const CsvRow& row) {
    const auto names_operation = [](const std::string& cell) { return column_key(cell) == "op"; };
    const auto is_filled = [](const std::string& cell) { return !cell.empty(); };
    return std::ranges::any_of(row, names_operation) && std::ranges::count_if(row, is_filled) >= 2;
}

bool starts_with_digit(std::string_view cell) {
    return !cell.empty() && digits.contains(cell.front());
}

/// Whether the row has an operation under `op`, and something else.
bool is_case_row(const CsvRow& row, const CsvRow& header, const Registry& registry) {
    const auto column = std::ranges::find(header, "op", column_key) - header.begin();
    if (column >= std::ssize(row) || std::ssize(row) - std::ranges::count(row, "") < 2) return false;
    return std::ranges::any_of(std::views::split(row[column], '|'), [&](const auto part) {
        return std::ranges::contains(registry.operations, lowercase(trim(std::string_view(part))),
                                     &Operation::name);
    });
}

}  // namespace

bool is_remark_column(std::string_view key) {
    return std::ranges::contains(remark_columns, key);
}

bool is_later_header(const CsvRow& row) {
    return is_header(row) && std::ranges::none_of(row, starts_with_digit);
}

bool starts_as_comment(std::string_view line) {
    return trim(line).starts_with('#');
}

std::string column_key(std::string_view cell) {
    // Files that were joined each keep their mark.
    if (cell.starts_with(byte_order_mark)) cell.remove_prefix(byte_order_mark.size());
    std::string key = lowercase(cell);
    std::ranges::replace(key, ' ', '_');
    return key == "operation" ? "op" : key;
}

std::optional<CsvRow> header_in(std::string_view line, char delimiter) {
    const auto row = CsvRowReader(delimiter).feed(line);
    if (!row || !is_header(*row) || (starts_as_comment(line) && row->front() != "#")) return std::nullopt;
    return *row;
}

bool looks_like_case(std::string_view line, const CsvRow& header, char delimiter, const Registry& registry) {
    const auto row = CsvRowReader(delimiter).feed(line);
    if (row && is_case_row(*row, header, registry)) return true;
    if (!line.contains('"')) return false;
    std::string unquoted(line);
    std::erase(unquoted, '"');
    return looks_like_case(unquoted, header, delimiter, registry);
}

void refuse_other_delimiter(std::string_view line, const CsvRow& header, char delimiter,
                            const Registry& registry) {
    for (const char other : usual_delimiters) {
        if (other == delimiter || !line.contains(other)) continue;
        if (header_in(line, other) || looks_like_case(line, header, other, registry))
            throw RequestError(fmt::format(
                "this line has the separator {:?}, and the header has {:?}; give the two tables a file each",
                other, delimiter));
    }
}

void refuse_split_numbers(const CsvRow& header, const CsvRow& row) {
    const auto is_whole = [](std::string_view cell) {
        return !cell.empty() && cell.find_first_not_of(digits) == cell.npos;
    };
    const auto is_free_text = [&](std::size_t column) {
        return column < header.size() && (header[column].empty() || header[column] == "name" ||
                                          header[column] == "model" || is_remark_column(header[column]));
    };
    for (std::size_t column = row.size() - 1; column > 0; --column) {
        // A word in its own column shows that nothing before it has moved.
        if (column < header.size() &&
            (header[column] == "op" || header[column] == "dtype" || header[column] == "layout") &&
            !row[column].empty() && !starts_with_digit(row[column]))
            return;
        const std::string& left = row[column - 1];
        const std::string& right = row[column];
        if (!is_whole(left) || !is_whole(right) || is_free_text(column - 1)) continue;
        const bool has_leading_zero = right.size() > 1 && right.starts_with('0') && !is_free_text(column);
        const bool may_be_one =
            left == "0" || (left.size() <= 3 && right.size() == 3) || is_free_text(column);
        if (has_leading_zero || (may_be_one && row.size() > header.size())) {
            throw RequestError(
                fmt::format("'{},{}' may be one number or two cells; a cell with a comma needs quotes, and a "
                            "row as many cells as the header",
                            left, right));
        }
    }
}

}  // namespace nnbench
