#include "harness/suites/csv_rows.hpp"

#include <algorithm>
#include <utility>

#include "harness/core/names.hpp"

namespace nnbench {
namespace {

/// Text that is pasted from a web page brings no-break spaces.
std::string trimmed_cell(std::string cell) {
    constexpr std::string_view no_break_space = "\u00a0";
    for (auto at = cell.find(no_break_space); at != std::string::npos; at = cell.find(no_break_space, at))
        cell.replace(at, no_break_space.size(), " ");
    return std::string(trim(cell));
}

}  // namespace

CsvRowReader::CsvRowReader(char delimiter) {
    csv_init(&parser_, CSV_STRICT | CSV_REPALL_NL);
    csv_set_delim(&parser_, delimiter);
}

CsvRowReader::~CsvRowReader() {
    csv_free(&parser_);
}

std::expected<std::vector<std::string>, CsvRowReader::Failure> CsvRowReader::feed(std::string_view line) {
    const auto on_cell = [](void* cell, std::size_t size, void* self) {
        static_cast<CsvRowReader*>(self)->cells_.push_back(trimmed_cell({static_cast<char*>(cell), size}));
    };
    const auto on_row = [](int /*terminator*/, void* self) {
        static_cast<CsvRowReader*>(self)->row_ended_ = true;
    };
    for (const std::string_view piece : {line, std::string_view("\n")}) {
        if (csv_parse(&parser_, piece.data(), piece.size(), on_cell, on_row, this) != piece.size())
            return std::unexpected(Failure::misplaced_quote);
    }
    if (!std::exchange(row_ended_, false)) return std::unexpected(Failure::unfinished);
    return std::exchange(cells_, {});
}

std::string_view take_line(std::string_view& text) {
    const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
    text.remove_prefix(line.size());
    text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(text.size(), 1));
    return line;
}

}  // namespace nnbench
