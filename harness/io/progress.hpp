#pragma once

#include <cstddef>
#include <string_view>

namespace nnbench {

/// Says on the standard error what is running. On a terminal each line replaces the last.
void show_progress(std::size_t number, std::size_t total, std::string_view what);

/// Call it before anything else is printed.
void clear_progress();

}  // namespace nnbench
