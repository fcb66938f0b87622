#pragma once

#include "harness/core/kernel.hpp"

namespace nnbench::norm {

/// The backward pass with the planted fault `number`. Number 0 is the same kernel without one.
Planned plan_faulty_backward(Index number, const Case& problem, const DeviceInfo& device);

}  // namespace nnbench::norm
