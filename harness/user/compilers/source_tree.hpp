#pragma once

#include <filesystem>
#include <map>
#include <ranges>
#include <span>
#include <string>
#include <vector>

#include "harness/io/code_cache.hpp"
#include "harness/user/source_file.hpp"

namespace nnbench {

/// A source and every file that its includes and imports may lead to, as they are at one moment.
/// Names are looked up anew each time, so a link that points elsewhere, or a file that now hides another,
/// gives another key.
class SourceTree {
public:
    explicit SourceTree(SourceFile source);

    /// Of the names and the bytes.
    [[nodiscard]] const CacheKey& key() const { return key_; }
    [[nodiscard]] auto files() const { return std::views::keys(stamps_); }

    /// Whether a compiler that started after this object was made saw the bytes in the key.
    [[nodiscard]] bool is_unchanged() const;
    /// Those of these files that the key does not cover.
    [[nodiscard]] std::vector<std::filesystem::path> lacks(
        std::span<const std::filesystem::path> files) const;

private:
    SourceFile source_;
    CacheKey key_;
    /// By canonical path. A stamp also shows a file that was changed and changed back.
    std::map<std::filesystem::path, std::string> stamps_;
};

/// Changes whenever the file is written or replaced. Empty if there is no such file.
std::string file_stamp(const std::filesystem::path& path);

}  // namespace nnbench
