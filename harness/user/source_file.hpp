#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "harness/core/device.hpp"

namespace nnbench {

enum class SourceKind { slang, hlsl, glsl, spirv, hip, cuda, gpu_binary, shared_library };

/// A user's file, with what its compiler is told.
struct SourceFile {
    std::filesystem::path path;
    SourceKind kind = SourceKind::slang;
    /// The manifest's. A compiler runs there, so the paths in the next two are relative to it.
    std::filesystem::path folder;
    std::vector<std::filesystem::path> include;
    std::vector<std::string> flags;

    [[nodiscard]] Api api() const;
    [[nodiscard]] bool is_compiled_already() const;
    /// Whether one of its flags starts so.
    [[nodiscard]] bool has_flag(std::string_view start) const;
};

/// By the suffix. Throws RequestError if that is unknown, or there is no such file.
SourceKind source_kind_of(const std::filesystem::path& path);

}  // namespace nnbench
