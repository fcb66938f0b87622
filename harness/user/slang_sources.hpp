#pragma once

#include <filesystem>
#include <map>
#include <ranges>
#include <span>
#include <string>

#include "harness/io/code_cache.hpp"

namespace nnbench {

/// A Slang source and every file that its includes and imports may lead to, as they are at one moment.
/// Names are looked up anew each time, so a link that points elsewhere, or a file that now hides another,
/// gives another key.
class SlangSources {
public:
    explicit SlangSources(const std::filesystem::path& source);

    /// Of the names and the bytes.
    [[nodiscard]] const CacheKey& key() const { return key_; }
    [[nodiscard]] auto files() const { return std::views::keys(stamps_); }

    /// Whether a compiler that started after this object was made, and read these files, saw the bytes in the
    /// key.
    [[nodiscard]] bool still_cover(std::span<const std::filesystem::path> files_read) const;

private:
    std::filesystem::path source_;
    CacheKey key_;
    /// By canonical path. A stamp also shows a file that was changed and changed back.
    std::map<std::filesystem::path, std::string> stamps_;
};

/// Changes whenever the file is written or replaced. Empty if there is no such file.
std::string file_stamp(const std::filesystem::path& path);

}  // namespace nnbench
