#pragma once

#include <filesystem>

namespace nnbench {

/// The bytes of memory that this process may use: the machine's, or the lowest limit of its control group and
/// of those above it. /proc and /sys are read under `root`.
double host_memory_bytes(const std::filesystem::path& root = "/");

}  // namespace nnbench
