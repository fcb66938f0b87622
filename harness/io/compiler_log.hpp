#pragma once

#include <string>
#include <string_view>

namespace nnbench {

/// What `#line` calls the code that follows a kernel's source, and checks its entry and arguments.
inline constexpr std::string_view launch_line_name = "launch";

/// A compiler's messages, without the text of that code, and without the dozens of errors in it that follow
/// from a first one.
std::string without_follow_on_errors(std::string_view log);

}  // namespace nnbench
