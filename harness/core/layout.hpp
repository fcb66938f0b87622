#pragma once

#include <string_view>

namespace nnbench {

/// Channels first (NCDHW) or last (NDHWC); `none` for an operation that has no such choice.
enum class Layout { none, first, last };

std::string_view to_string(Layout layout);
/// Ignores letter case, and throws RequestError with the choices.
Layout parse_layout(std::string_view text);

}  // namespace nnbench
