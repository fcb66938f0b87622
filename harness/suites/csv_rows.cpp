#include "harness/suites/csv_rows.hpp"

#include <algorithm>
#include <utility>

#include "harness/core/names.hpp"

namespace nnbench {
namespace {

/// Text that is pasted from a web page brings no-break spaces.
std::string trimmed_cell(std::string_view cell) {
    constexpr std::string_view no_break_space = "\u00a0";
    std::string plain;
    for (auto at = cell.find(no_break_space); at != std::string_view::npos; at = cell.find(no_break_space)) {
        plain.append(cell.substr(0, at)).push_back(' ');
        cell.remove_prefix(at + no_break_space.size());
    }
    return std::string(trim(plain.append(cell)));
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
        auto& cells = static_cast<CsvRowReader*>(self)->cells_;
        if (cells.size() <= max_cells) cells.push_back(trimmed_cell({static_cast<char*>(cell), size}));
    };
    const auto on_row = [](int /*terminator*/, void* self) {
        static_cast<CsvRowReader*>(self)->row_ended_ = true;
    };
    row_bytes_ += line.size() + 1;
    if (row_bytes_ > max_bytes) return std::unexpected(Failure::too_long);
    for (const std::string_view piece : {line, std::string_view("\n")}) {
        if (csv_parse(&parser_, piece.data(), piece.size(), on_cell, on_row, this) != piece.size())
            return std::unexpected(Failure::misplaced_quote);
    }
    if (cells_.size() > max_cells) return std::unexpected(Failure::too_long);
    if (!std::exchange(row_ended_, false)) return std::unexpected(Failure::unfinished);
    row_bytes_ = 0;
    return std::exchange(cells_, {});
}

std::string_view take_line(std::string_view& text) {
    const auto ends_line = [](char letter) { return letter == '\n' || letter == '\r'; };
    const std::string_view line(text.begin(), std::ranges::find_if(text, ends_line));
    text.remove_prefix(line.size());
    text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(text.size(), 1));
    return line;
}

}  // namespace nnbench
