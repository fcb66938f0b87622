#pragma once

#include <filesystem>
#include <functional>
#include <memory>

#include "harness/io/lock_file.hpp"

namespace nnbench {

/// What a worker is about to do on a device that others share.
enum class DeviceUse {
    /// Allocating, loading code and copying, which may overlap any other use but timing.
    transfer,
    /// One at a time, since another's launch would replace the poison in shared memory.
    launch,
    /// Alone.
    timing,
};

/// In the parent: the file that one device's workers lock. It is in memory, so that no run leaves it behind.
class DeviceLockFile {
public:
    DeviceLockFile();
    DeviceLockFile(const DeviceLockFile&) = delete;
    DeviceLockFile& operator=(const DeviceLockFile&) = delete;
    ~DeviceLockFile();

    [[nodiscard]] std::filesystem::path path() const;

private:
    int descriptor_;
};

/// In a worker: its turns on the device. Use it from one thread.
class DeviceLock {
public:
    /// Called with each wait for another worker, which it must run.
    using Waiter = std::function<void(const std::function<void()>& wait)>;

    DeviceLock(const std::filesystem::path& path, Waiter waiter) : file_(path), waiter_(std::move(waiter)) {}

    /// The turn lasts while the result lives. Any use may be nested in a turn for timing.
    [[nodiscard]] std::shared_ptr<void> take(DeviceUse use);

private:
    LockFile file_;
    Waiter waiter_;
    std::weak_ptr<void> turn_;
};

}  // namespace nnbench
