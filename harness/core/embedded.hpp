#pragma once

#include <span>
#include <string_view>

namespace nnbench {

/// A file built into the library, under its path in the project.
struct EmbeddedFile {
    std::string_view path;
    std::string_view bytes;
};

std::span<const EmbeddedFile> embedded_files();

/// Throws std::out_of_range if there is no such file.
std::string_view embedded_file(std::string_view path);

}  // namespace nnbench
