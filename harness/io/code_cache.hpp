#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace nnbench {

/// A digest of all that decides what a compiler makes: its identity, its options and the bytes that it reads.
class CacheKey {
public:
    CacheKey& add(std::string_view part);
    [[nodiscard]] const std::string& text() const { return digest_; }

private:
    std::string digest_;
};

/// A compiler's folder under NNBENCH_CACHE_DIR, or else in the XDG cache. Empty if there is neither.
std::filesystem::path code_cache_folder(std::string_view compiler);

/// Compiled code on disk, which any number of threads and processes may share. An empty path, or a
/// folder that cannot be written, costs only time.
class CodeCache {
public:
    explicit CodeCache(std::filesystem::path folder) : folder_(std::move(folder)) {}

    /// Nothing if the entry is missing or damaged.
    [[nodiscard]] std::optional<std::string> find(const CacheKey& key) const;
    void store(const CacheKey& key, std::string_view code) const;
    /// Waits while another process makes this entry, and keeps others waiting while the result lives. Call it
    /// before `find`, so that the workers of a run compile each program once between them.
    [[nodiscard]] std::shared_ptr<void> reserve(const CacheKey& key) const;

private:
    std::filesystem::path folder_;
};

}  // namespace nnbench
