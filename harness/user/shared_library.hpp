#pragma once

#include <filesystem>
#include <string>

#include "harness/core/arithmetic.hpp"

namespace nnbench {

inline constexpr Index max_library_bytes = Index{4} << 30;

/// Loads a user's library for good. Throws RequestError if it cannot, or if it would run with another user's
/// library in the place of one that it needs.
void* load_symbol(const std::filesystem::path& library, const std::string& symbol);

}  // namespace nnbench
