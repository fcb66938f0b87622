#include "harness/io/folder_lock.hpp"

#include <cerrno>
#include <cstring>

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "harness/core/error.hpp"

namespace nnbench {
namespace {

bool is_still_linked(int descriptor) {
    struct stat status{};
    return fstat(descriptor, &status) != 0 || status.st_nlink > 0;
}

}  // namespace

FolderLock::FolderLock(const std::filesystem::path& folder, const char* name) : file_(folder / name) {
    std::error_code error;
    std::filesystem::create_directories(folder, error);
    if (error) throw RequestError(fmt::format("cannot write {}: {}", folder.string(), error.message()));
    while (true) {
        // A file, since NFS cannot lock a folder.
        descriptor_ = open(file_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666);
        if (descriptor_ < 0)
            throw RequestError(fmt::format("cannot write {}: {}", folder.string(), std::strerror(errno)));
        // Any other error is a file system without locks, as some clusters mount theirs.
        if (flock(descriptor_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
            close(descriptor_);
            throw RequestError(fmt::format(
                "{} is in use by another nnbench; wait for it, or give another folder", folder.string()));
        }
        // The last holder may have removed the file between the two calls.
        if (is_still_linked(descriptor_)) return;
        close(descriptor_);
    }
}

FolderLock::~FolderLock() {
    unlink(file_.c_str());
    close(descriptor_);
}

}  // namespace nnbench
