#include "harness/suites/csv_cases.hpp"

#include <algorithm>
#include <ranges>
#include <set>

#include <fmt/ranges.h>

#include "harness/core/error.hpp"
#include "harness/core/names.hpp"
#include "harness/suites/csv_lines.hpp"
#include "harness/suites/csv_rows.hpp"

namespace nnbench {
namespace {

constexpr int max_lines_above_header = 100;
/// Both are far more than any operation takes.
constexpr std::size_t max_filled_cells = 48;
constexpr std::size_t max_value_bytes = 256;

struct Table {
    CsvRow header;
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

CsvRow read_header(CsvRow row) {
    std::set<std::string> seen;
    for (std::string& cell : row) {
        cell = column_key(cell);
        if (!cell.empty() && !seen.insert(cell).second)
            throw RequestError(fmt::format("the column '{}' appears twice", cell));
    }
    return row;
}

Parameters read_cells(const CsvRow& header, const CsvRow& row, char delimiter) {
    Parameters cells;
    for (std::size_t column = 0; column < row.size(); ++column) {
        const std::string& cell = row[column];
        const std::string key = column < header.size() ? header[column] : "";
        // A data frame's index is a first column without a name.
        if (cell.empty() || (column == 0 && key.empty()) || is_remark_column(key)) continue;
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
    CsvRow header;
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
            // Files that were joined repeat the header, or change it.
            if (header.empty() || is_later_header(*row)) {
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
