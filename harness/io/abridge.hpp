#pragma once

#include <string>
#include <string_view>

namespace nnbench {

/// A message that may quote any amount of a user's input, with the middle cut out of each word, line and
/// list of lines that is too long to read.
std::string abridge(std::string_view message);

}  // namespace nnbench
