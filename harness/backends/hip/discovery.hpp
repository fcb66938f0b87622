#pragma once

#include "harness/backends/hip/compiler.hpp"
#include "harness/core/backend.hpp"

namespace nnbench {

/// The devices of each platform's module, and why a platform has none. It creates no context.
/// The environment variable NNBENCH_HIP_MODULE may name one more module to load.
Discovery discover_hip();

/// The run-time compiler for a card that need not be present. Throws RequestError if this build has none for
/// it.
hip::Toolchain load_hip_toolchain(const DeviceInfo& device);

}  // namespace nnbench

/// What a module exports. It throws DeviceError if the platform has no usable device.
extern "C" [[gnu::visibility("default")]] void nnbench_hip_discover(nnbench::Discovery& discovery);

/// What a compiler's module exports. It needs no driver.
extern "C" [[gnu::visibility("default")]] void nnbench_hip_toolchain(const nnbench::DeviceInfo& device,
                                                                     nnbench::hip::Toolchain& toolchain);
