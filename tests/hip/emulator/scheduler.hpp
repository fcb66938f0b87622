#pragma once

#include "harness/core/plan.hpp"
#include "harness/core/random.hpp"
#include "tests/hip/emulator/interface.hpp"

namespace nnbench::hip {

/// Runs a launch on this thread: its workgroups one after another, and their threads as fibers that take
/// turns at barriers and shuffles. `noise` picks the order of workgroups, waves and lanes. Throws DeviceError
/// where a GPU would fault or hang.
void emulate(const NnbenchKernel& kernel, const Launch& launch, void** arguments, int wave_size, Noise noise);

}  // namespace nnbench::hip
