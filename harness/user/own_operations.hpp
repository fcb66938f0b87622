#pragma once

#include <filesystem>
#include <span>

#include "harness/core/registry.hpp"
#include "harness/user/python_declarations.hpp"

namespace nnbench {

/// Adds the operation of each ONNX file, and those of each Python file. Throws RequestError if a file is bad
/// or a name is taken.
void add_user_operations(Registry& registry, std::span<const std::filesystem::path> files);

/// Its errors name the line that made the operation, and not its temporary file.
void add_exported_operations(Registry& registry, std::span<const ExportedOperation> operations);

/// Whether `add_user_operations` brought it.
inline bool is_user_operation(const Operation& operation) {
    return !operation.definition_digest().empty();
}

}  // namespace nnbench
