#pragma once

#include <string>
#include <string_view>

#include "harness/core/operation.hpp"

namespace nnbench {

/// The text of a Python file with a Triton kernel that passes. Throws RequestError if the operation has none.
std::string triton_starter(const Operation& computed, std::string_view name);

}  // namespace nnbench
