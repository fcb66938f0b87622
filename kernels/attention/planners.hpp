#pragma once

#include "harness/core/kernel.hpp"

namespace nnbench::attention {

/// Either API, any case, in f32 arithmetic.
Planned plan_generic(const Case& problem, const DeviceInfo& device);

/// Vulkan: on cooperative matrices.
Planned plan_coopmat(const Case& problem, const DeviceInfo& device);

/// HIP on Hopper: on wgmma, fed by tensor copies.
Planned plan_wgmma(const Case& problem, const DeviceInfo& device);

}  // namespace nnbench::attention
