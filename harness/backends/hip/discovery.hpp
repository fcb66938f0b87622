#pragma once

#include "harness/core/backend.hpp"

namespace nnbench {

/// The devices of each platform's module, and why a platform has none. It creates no context.
/// The environment variable NNBENCH_HIP_MODULE may name one more module to load.
Discovery discover_hip();

}  // namespace nnbench

/// What a module exports. It throws DeviceError if the platform has no usable device.
extern "C" [[gnu::visibility("default")]] void nnbench_hip_discover(nnbench::Discovery& discovery);
