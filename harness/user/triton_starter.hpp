#pragma once

#include <string>
#include <string_view>

namespace nnbench {

/// The text of a Python file with a Triton kernel that passes. Throws RequestError if the operation has none.
std::string triton_starter(std::string_view operation, std::string_view name);

}  // namespace nnbench
