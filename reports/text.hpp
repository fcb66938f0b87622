#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace nnbench {

/// Valid UTF-8 from any bytes, with no loss: a stray byte becomes U+F700 plus its value, in the private use
/// area.
std::string escape_stray_bytes(std::string_view bytes);
std::string restore_stray_bytes(std::string_view text);

/// Valid UTF-8 on one line that neither a terminal nor an XML parser acts on: other bytes read as \x1b.
std::string printable(std::string_view bytes);

/// Printable lines, broken at line feeds and, where they pass `width`, at spaces.
std::vector<std::string> wrap(std::string_view bytes, std::size_t width);

/// Three significant digits, or all those before the point: 0.0123, 12.3, 1234.
std::string format_number(double value);

/// "12.3 µs", "45.6 ms" or "7.89 s".
std::string format_time(double microseconds);

/// "1.25×" and "87%".
std::string format_ratio(double ratio);
std::string format_share(double share);

/// "1 case", "2 cases".
std::string counted(std::size_t count, std::string_view noun);

}  // namespace nnbench
