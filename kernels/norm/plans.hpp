#pragma once

#include "harness/core/plan.hpp"
#include "kernels/norm/tiling.hpp"

// The Slang and HIP kernels take the same arguments and sizes, so one plan serves both.
namespace nnbench::norm {

Plan plan_generic(const Case& problem, const DeviceInfo& device);
Plan plan_tiled(const Case& problem, const DeviceInfo& device, const Tiling& tiling);

}  // namespace nnbench::norm
