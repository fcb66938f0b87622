#pragma once

#include "harness/core/kernel.hpp"

namespace nnbench::matmul {

/// The kernel with the planted fault `number`. Number 0 is the same kernel without one.
Planned plan_faulty(Index number, const Case& problem, const DeviceInfo& device);

}  // namespace nnbench::matmul
