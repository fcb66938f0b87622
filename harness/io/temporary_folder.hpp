#pragma once

#include <filesystem>

namespace nnbench {

/// A new folder under TMPDIR that is removed with this object. Its errors name TMPDIR and the way out.
class TemporaryFolder {
public:
    TemporaryFolder();
    ~TemporaryFolder();
    TemporaryFolder(const TemporaryFolder&) = delete;
    TemporaryFolder& operator=(const TemporaryFolder&) = delete;

    [[nodiscard]] const std::filesystem::path& path() const { return path_; }

    /// Throws RequestError if the disk is full. A compiler that could not write seldom says so.
    void require_room() const;

private:
    std::filesystem::path path_;
};

}  // namespace nnbench
