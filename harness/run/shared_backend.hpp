#pragma once

#include "harness/core/backend.hpp"
#include "harness/run/device_lock.hpp"

namespace nnbench {

/// Opens a backend that waits for its turn before each use of the device. The lock must outlive it.
std::unique_ptr<Backend> open_shared(const Adapter& adapter, DeviceLock& lock);

}  // namespace nnbench
