#include "harness/io/lock_file.hpp"

#include <cerrno>
#include <system_error>

#include <fcntl.h>
#include <unistd.h>

namespace nnbench {
namespace {

/// Locks one byte of the file. Returns false if another holds it and `command` does not wait.
bool lock_byte(int descriptor, int command, std::uint32_t number, LockFile::Mode mode) {
    struct flock range{.l_type = static_cast<short>(mode == LockFile::Mode::shared ? F_RDLCK : F_WRLCK),
                       .l_whence = SEEK_SET,
                       .l_start = number,
                       .l_len = 1};
    while (fcntl(descriptor, command, &range) != 0) {
        if (errno == EAGAIN || errno == EACCES) return false;
        if (errno != EINTR) throw std::system_error(errno, std::generic_category(), "cannot lock a file");
    }
    return true;
}

}  // namespace

LockFile::LockFile(const std::filesystem::path& path)
    : descriptor_(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666)) {
    if (descriptor_ < 0)
        throw std::system_error(errno, std::generic_category(), "cannot open " + path.string());
}

LockFile::~LockFile() {
    // A child that was forked meanwhile holds the file open too.
    unlock_all();
    close(descriptor_);
}

bool LockFile::try_lock(std::uint32_t number, Mode mode) const {
    return lock_byte(descriptor_, F_OFD_SETLK, number, mode);
}

void LockFile::lock(std::uint32_t number, Mode mode) const {
    lock_byte(descriptor_, F_OFD_SETLKW, number, mode);
}

void LockFile::unlock_all() const noexcept {
    struct flock everything{.l_type = F_UNLCK, .l_whence = SEEK_SET};
    fcntl(descriptor_, F_OFD_SETLK, &everything);
}

}  // namespace nnbench
