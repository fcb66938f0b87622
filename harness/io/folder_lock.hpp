#pragma once

#include <filesystem>

namespace nnbench {

/// Keeps other nnbench processes from writing a folder. The kernel releases it if the process dies.
class FolderLock {
public:
    /// Makes the folder, and holds a file `name` in it. Throws RequestError if it cannot, or another process
    /// has the lock.
    FolderLock(const std::filesystem::path& folder, const char* name);
    ~FolderLock();
    FolderLock(const FolderLock&) = delete;
    FolderLock& operator=(const FolderLock&) = delete;

private:
    std::filesystem::path file_;
    int descriptor_ = -1;
};

}  // namespace nnbench
