#pragma once

#include "kernels/conv/vulkan/gemm.hpp"

namespace nnbench::conv::vulkan {

Planned plan_direct(const Case& problem, const DeviceInfo& device);
Planned plan_depthwise(const Case& problem, const DeviceInfo& device);

/// `threads` is 128 or 256.
Planned plan_igemm(Index threads, const Case& problem, const DeviceInfo& device);
/// Completes a plan whose earlier steps make the operands.
Planned finish_with_igemm(Plan plan, const Operands& operands, Index threads, const DeviceInfo& device);

/// `tile` is the side of an output tile: 2 or 4.
Planned plan_winograd(Index tile, const Case& problem, const DeviceInfo& device);

Planned plan_coopmat(const Case& problem, const DeviceInfo& device);
Planned plan_grouped(const Case& problem, const DeviceInfo& device);

}  // namespace nnbench::conv::vulkan
