#include "harness/suites/csv_cases.hpp"

#include <algorithm>
#include <array>
#include <ranges>
#include <set>

#include <fmt/ranges.h>

#include "harness/core/error.hpp"
#include "harness/core/names.hpp"
#include "harness/suites/csv_rows.hpp"

namespace nnbench {
namespace {

using Row = std::vector<std::string>;

constexpr std::string_view usual_delimiters = ",;\t";
constexpr std::string_view digits = "0123456789";
constexpr int max_lines_above_header = 100;
/// Both are far more than any operation takes.
constexpr std::size_t max_filled_cells = 48;
constexpr std::size_t max_value_bytes = 256;
/// Any other unknown column is an error, since it may be a misspelt key.
constexpr std::array<std::string_view, 8> remark_columns{"#",        "note",   "notes",   "comment",
                                                         "comments", "remark", "remarks", "description"};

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

/// Every operation has a required key, so a header has at least two columns.
bool is_header(const Row& row) {
    const auto names_operation = [](const std::string& cell) { return column_key(cell) == "op"; };
    const auto is_filled = [](const std::string& cell) { return !cell.empty(); };
    return std::ranges::any_of(row, names_operation) && std::ranges::count_if(row, is_filled) >= 2;
}

/// The header that the line is, if any. A column of row numbers may be headed `#`.
std::optional<Row> header_in(std::string_view line, char delimiter) {
    const auto row = CsvRowReader(delimiter).feed(line);
    if (!row || !is_header(*row) || (starts_as_comment(line) && row->front() != "#")) return std::nullopt;
    return *row;
}

bool starts_with_digit(std::string_view cell) {
    return !cell.empty() && digits.contains(cell.front());
}

/// Whether the row has an operation under `op`, and something else.
bool looks_like_case(const Row& row, const Row& header, const Registry& registry) {
    const auto column = std::ranges::find(header, "op", column_key) - header.begin();
    if (column >= std::ssize(row) || std::ssize(row) - std::ranges::count(row, "") < 2) return false;
    return std::ranges::any_of(std::views::split(row[column], '|'), [&](const auto part) {
        return std::ranges::contains(registry.operations, lowercase(trim(std::string_view(part))),
                                     &Operation::name);
    });
}

/// The line may be part of a row, or have a stray quote.
bool looks_like_case(std::string_view line, const Row& header, char delimiter, const Registry& registry) {
    std::string unquoted(line);
    std::erase(unquoted, '"');
    return std::ranges::any_of(std::array<std::string_view, 2>{line, unquoted}, [&](std::string_view text) {
        const auto row = CsvRowReader(delimiter).feed(text);
        return row && looks_like_case(*row, header, registry);
    });
}

/// The rows of a table with another delimiter have one cell here, which may be a column that is ignored.
void refuse_other_delimiter(std::string_view line, const Row& header, char delimiter,
                            const Registry& registry) {
    for (const char other : usual_delimiters) {
        if (other == delimiter || !line.contains(other)) continue;
        if (header_in(line, other) || looks_like_case(line, header, other, registry))
            throw RequestError(fmt::format(
                "this line has the separator {:?}, and the header has {:?}; give the two tables a file each",
                other, delimiter));
    }
}

/// An unquoted 0,5 or 1,024 is two cells, and shifts the rest into cells that were left empty.
void refuse_split_numbers(const Row& header, const Row& row) {
    const auto is_whole = [](std::string_view cell) {
        return !cell.empty() && cell.find_first_not_of(digits) == cell.npos;
    };
    const auto is_free_text = [&](std::size_t column) {
        return column < header.size() &&
               (header[column].empty() || header[column] == "name" || header[column] == "model" ||
                std::ranges::contains(remark_columns, header[column]));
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

struct Table {
    Row header;
    std::string_view above;
    std::string_view text;  ///< From the header on.
    Index first_line = 1;
    char delimiter = ',';
};

std::optional<Table> find_table(std::string_view text) {
    const std::string_view whole = text;
    std::string_view delimiters = usual_delimiters;
    for (Index number = 1; number <= max_lines_above_header + 1 && !text.empty(); ++number) {
        const std::string_view from_here = text;
        const std::string_view line = take_line(text);
        if (line.size() == 5 && lowercase(line).starts_with("sep=")) delimiters = line.substr(4);
        for (const char delimiter : delimiters) {
            if (auto header = header_in(line, delimiter)) {
                return Table{*std::move(header), whole.substr(0, whole.size() - from_here.size()), from_here,
                             number, delimiter};
            }
        }
    }
    return std::nullopt;
}

/// Sorting a sheet can move its header down.
void refuse_cases_above_header(std::string_view file, Table table, const Registry& registry) {
    for (Index number = 1; !table.above.empty(); ++number) {
        if (looks_like_case(take_line(table.above), table.header, table.delimiter, registry)) {
            throw RequestError(
                fmt::format("{}:{}: this looks like a case, but the header is below it, on line {}", file,
                            number, table.first_line));
        }
    }
}

/// Whether the number reads as 1,024 or 1,048,576 does.
bool has_digit_groups(std::string_view number, char separator) {
    const auto first = number.find(separator);
    if (first == 0 || first > 3 || number.starts_with('0') || (number.size() - first) % 4 != 0) return false;
    for (std::size_t at = 0; at < number.size(); ++at) {
        const bool fits =
            at % 4 == first % 4 ? number[at] == separator : number[at] >= '0' && number[at] <= '9';
        if (!fits) return false;
    }
    return true;
}

/// A value as `--case` would take it. Semicolons are the delimiter where a point groups thousands.
std::string plain_value(std::string_view key, std::string_view cell, char delimiter) {
    std::vector<std::string> values;
    for (const auto part : std::views::split(cell, '|')) {
        std::string value(trim(std::string_view(part)));
        if (value.size() > max_value_bytes) {
            throw RequestError(fmt::format("{} has a value of {} bytes, and the limit is {}", key,
                                           value.size(), max_value_bytes));
        }
        if (has_digit_groups(value, ',') || (delimiter == ';' && has_digit_groups(value, '.'))) {
            throw RequestError(fmt::format(
                "{} is '{}', which may have a thousands separator; write plain digits, or a fourth decimal",
                key, value));
        }
        if (std::ranges::count(value, ',') == 1 && value.find_first_not_of("0123456789,eE+-") == value.npos)
            std::ranges::replace(value, ',', '.');
        if (lowercase(value) == "true") value = "1";
        if (lowercase(value) == "false") value = "0";
        values.push_back(std::move(value));
    }
    return fmt::to_string(fmt::join(values, "|"));
}

Row read_header(Row row) {
    std::set<std::string> seen;
    for (std::string& cell : row) {
        cell = column_key(cell);
        if (!cell.empty() && !seen.insert(cell).second)
            throw RequestError(fmt::format("the column '{}' appears twice", cell));
    }
    return row;
}

Parameters read_cells(const Row& header, const Row& row, char delimiter) {
    Parameters cells;
    for (std::size_t column = 0; column < row.size(); ++column) {
        const std::string& cell = row[column];
        const std::string key = column < header.size() ? header[column] : "";
        // A data frame's index is a first column without a name.
        if (cell.empty() || (column == 0 && key.empty()) || std::ranges::contains(remark_columns, key))
            continue;
        if (key.empty()) {
            throw RequestError(fmt::format("'{}' is in column {}, which has no name in the header{}", cell,
                                           column + 1,
                                           delimiter == ',' ? "; a cell with a comma needs quotes" : ""));
        }
        cells[key] = key == "name" || key == "model" ? cell : plain_value(key, cell, delimiter);
        if (cells.size() > max_filled_cells)
            throw RequestError(fmt::format("the row has more values than the limit of {}", max_filled_cells));
    }
    return cells;
}

}  // namespace

std::optional<std::vector<CaseRequest>> read_csv_cases(std::string_view file, std::string_view text,
                                                       const Registry& registry) {
    std::optional<Table> table = find_table(text);
    if (!table) return std::nullopt;
    refuse_cases_above_header(file, *table, registry);

    CsvRowReader reader(table->delimiter);
    std::vector<CaseRequest> requests;
    Row header;
    std::string origin;
    bool in_row = false;
    try {
        for (Index number = table->first_line; !table->text.empty(); ++number) {
            const std::string_view line = take_line(table->text);
            if (!in_row) origin = fmt::format("{}:{}", file, number);
            if (in_row && looks_like_case(line, header, table->delimiter, registry)) {
                throw RequestError(
                    fmt::format("a quote is never closed before line {}, which looks like a case; close "
                                "it, or double it in a quoted cell",
                                number));
            }
            if (!in_row && starts_as_comment(line) && !header_in(line, table->delimiter)) {
                refuse_other_delimiter(line, header, table->delimiter, registry);
                if (!looks_like_case(line, header, table->delimiter, registry)) continue;
                throw RequestError(
                    "'#' may start a comment or this case's first cell; quote the cell, or delete the line");
            }
            const auto row = reader.feed(line);
            in_row = !row;
            if (in_row && row.error() == CsvRowReader::Failure::misplaced_quote)
                throw RequestError(
                    "a quote is out of place; quote the whole cell, and double the quotes in it");
            if (in_row && row.error() == CsvRowReader::Failure::too_long) {
                throw RequestError(fmt::format(
                    "the row passes the limit of {} bytes or {} cells, or a quote is never closed",
                    CsvRowReader::max_bytes, CsvRowReader::max_cells));
            }
            if (in_row) continue;
            // Files that were joined repeat the header, or change it. A case may have "op" as its name or
            // note.
            if (header.empty() || (is_header(*row) && std::ranges::none_of(*row, starts_with_digit))) {
                header = read_header(*row);
            } else if (Parameters cells = read_cells(header, *row, table->delimiter); !cells.empty()) {
                if (table->delimiter == ',') refuse_split_numbers(header, *row);
                requests.push_back({std::move(cells), origin});
            } else {
                refuse_other_delimiter(line, header, table->delimiter, registry);
            }
            if (std::ssize(requests) > max_cases)
                throw RequestError(fmt::format("there are more rows than the limit of {} cases", max_cases));
        }
        if (in_row) throw RequestError("a quote is never closed");
    } catch (const RequestError& error) {
        throw RequestError(fmt::format("{}: {}", origin, error.what()));
    }
    return requests;
}

}  // namespace nnbench
