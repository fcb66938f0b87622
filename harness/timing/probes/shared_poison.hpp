#pragma once

#include "harness/core/device.hpp"
#include "harness/core/plan.hpp"

namespace nnbench {

/// Leaves the 32 bits at `word` all over the device's shared memory, where the next launch finds them.
/// `arrivals` is a 32-bit counter that starts as zero, and that only these launches change.
Launch shared_poison_launch(const BufferRef& word, const BufferRef& arrivals, const DeviceInfo& device);

}  // namespace nnbench
