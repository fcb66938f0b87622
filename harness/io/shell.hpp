#pragma once

#include <span>
#include <string>

namespace nnbench {

/// Words as a POSIX shell must be given them.
std::string shell_command(std::span<const std::string> words);

}  // namespace nnbench
