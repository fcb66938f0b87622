#pragma once

#include "harness/backends/hip/compiler.hpp"
#include "harness/core/device.hpp"

namespace nnbench::hip {

/// This platform's compiler. It needs no driver, so the device need not be present.
Toolchain toolchain_for(const DeviceInfo& device);

}  // namespace nnbench::hip
