#pragma once

#include <expected>
#include <string>
#include <string_view>
#include <vector>

#include <csv.h>

namespace nnbench {

inline constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";

/// Turns lines into rows of trimmed cells, through libcsv. A quoted cell may span lines.
class CsvRowReader {
public:
    enum class Failure { unfinished, misplaced_quote, too_long };

    /// For one row. A spreadsheet has 16,384 columns.
    static constexpr std::size_t max_bytes = 1 << 20;
    static constexpr std::size_t max_cells = 1 << 15;

    explicit CsvRowReader(char delimiter);
    ~CsvRowReader();
    CsvRowReader(const CsvRowReader&) = delete;
    CsvRowReader& operator=(const CsvRowReader&) = delete;

    /// The row that this line, given without its ending, completes.
    std::expected<std::vector<std::string>, Failure> feed(std::string_view line);

private:
    csv_parser parser_{};
    std::vector<std::string> cells_;
    std::size_t row_bytes_ = 0;
    bool row_ended_ = false;
};

/// Removes the first line from `text` and returns it. Lines end in LF, CRLF or CR.
std::string_view take_line(std::string_view& text);

}  // namespace nnbench
