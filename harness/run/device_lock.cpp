#include "harness/run/device_lock.hpp"

#include <cerrno>
#include <string>
#include <system_error>

#include <sys/mman.h>
#include <unistd.h>

namespace nnbench {
namespace {

constexpr std::uint32_t lock_of_device = 0;
constexpr std::uint32_t lock_of_launches = 1;

}  // namespace

DeviceLockFile::DeviceLockFile() : descriptor_(memfd_create("nnbench device lock", MFD_CLOEXEC)) {
    if (descriptor_ < 0)
        throw std::system_error(errno, std::generic_category(), "cannot create the device's lock");
}

DeviceLockFile::~DeviceLockFile() {
    close(descriptor_);
}

std::filesystem::path DeviceLockFile::path() const {
    return std::filesystem::canonical("/proc/self") / "fd" / std::to_string(descriptor_);
}

std::shared_ptr<void> DeviceLock::take(DeviceUse use) {
    if (auto outer = turn_.lock()) return outer;
    const std::shared_ptr<LockFile> turn(&file_, [](const LockFile* file) { file->unlock_all(); });
    const auto lock = [&](std::uint32_t number, LockFile::Mode mode) {
        if (!file_.try_lock(number, mode)) waiter_([&] { file_.lock(number, mode); });
    };
    lock(lock_of_device, use == DeviceUse::timing ? LockFile::Mode::exclusive : LockFile::Mode::shared);
    if (use == DeviceUse::launch) lock(lock_of_launches, LockFile::Mode::exclusive);
    turn_ = turn;
    return turn;
}

}  // namespace nnbench
