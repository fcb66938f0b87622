#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "harness/backends/hip/source.hpp"

namespace nnbench::hip {

struct CodeObject {
    std::string symbol;  ///< The entry point's name in the image.
    std::string image;
    std::string log;  ///< What the compiler said. The cache does not keep it.
};

/// A digest of the source, its headers, and `settings`: the compiler's identity and its options.
std::string cache_key(const Source& source, std::span<const std::string> settings);

/// Under NNBENCH_CACHE_DIR, or else nnbench's folder in the XDG cache. Empty if there is neither.
std::filesystem::path code_cache_folder();

/// Compiled programs on disk, which any number of threads and processes may share. An empty path, or a
/// folder that cannot be written, costs only time.
class CodeCache {
public:
    explicit CodeCache(std::filesystem::path folder) : folder_(std::move(folder)) {}

    /// Nothing if the entry is missing or damaged.
    [[nodiscard]] std::optional<CodeObject> find(std::string_view key) const;
    void store(std::string_view key, const CodeObject& code) const;

private:
    std::filesystem::path folder_;
};

}  // namespace nnbench::hip
