#pragma once

#include <cstdint>
#include <filesystem>

namespace nnbench {

/// Numbered locks that any threads and processes share, each through a LockFile of its own. What one holds is
/// released with it, or when its process dies. Errors are std::system_error.
class LockFile {
public:
    enum class Mode { shared, exclusive };

    /// Creates the file if it is missing. It stays empty.
    explicit LockFile(const std::filesystem::path& path);
    LockFile(const LockFile&) = delete;
    LockFile& operator=(const LockFile&) = delete;
    ~LockFile();

    [[nodiscard]] bool try_lock(std::uint32_t number, Mode mode) const;
    void lock(std::uint32_t number, Mode mode) const;
    void unlock_all() const noexcept;

private:
    int descriptor_;
};

}  // namespace nnbench
