#pragma once

#include "harness/core/kernel.hpp"

namespace nnbench::mlp {

/// The kernel of faulty.slang with the fault of this number. Number 0 has none.
Planned plan_faulty(Index number, const Case& problem, const DeviceInfo& device);

}  // namespace nnbench::mlp
