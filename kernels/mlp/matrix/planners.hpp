#pragma once

#include "harness/core/kernel.hpp"
#include "kernels/mlp/matrix/coopmat_tiling.hpp"

namespace nnbench::mlp {

/// Vulkan: all layers in one launch on cooperative matrices, with f32 sums.
Planned plan_coopmat(SampleGroups groups, const Case& problem, const DeviceInfo& device);

/// Vulkan: one sample on each thread, on cooperative vectors. Their products sum in f16.
Planned plan_coopvec(const Case& problem, const DeviceInfo& device);

}  // namespace nnbench::mlp
