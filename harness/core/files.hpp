#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "harness/core/arithmetic.hpp"

namespace nnbench {

/// A file's bytes. Throws RequestError, with the path, if it cannot be read or is past `max_bytes`.
std::string read_file(const std::filesystem::path& path, Index max_bytes);

/// Replaces the file atomically, and makes its folder. Throws RequestError with the path and the cause.
void write_file(const std::filesystem::path& path, std::string_view bytes);

}  // namespace nnbench
