#pragma once

#include "harness/core/plan.hpp"
#include "tests/hip/emulator/interface.hpp"

namespace nnbench::hip {

/// Runs a launch on this thread: its workgroups one after another, and their threads as fibers that take
/// turns at barriers and shuffles. Throws DeviceError where a GPU would fault or hang.
void emulate(const NnbenchKernel& kernel, const Launch& launch, void** arguments, int wave_size);

}  // namespace nnbench::hip
