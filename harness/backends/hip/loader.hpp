#pragma once

#include <expected>
#include <filesystem>
#include <string>

namespace nnbench {

/// A function of a module that links to a vendor's libraries, or why it cannot be had. The module stays
/// loaded.
std::expected<void*, std::string> load_module_entry(const std::filesystem::path& module, const char* symbol);

}  // namespace nnbench
