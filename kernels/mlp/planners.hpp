#pragma once

#include "harness/core/kernel.hpp"

namespace nnbench::mlp {

/// Either API, any case: a launch for each matrix product, with activations in the workspace.
Planned plan_layers(const Case& problem, const DeviceInfo& device);

/// Vulkan: one sample on each thread, and automatic differentiation.
Planned plan_per_sample(const Case& problem, const DeviceInfo& device);

/// Portable HIP: all layers in one kernel, in f32 arithmetic.
Planned plan_fused(const Case& problem, const DeviceInfo& device);

/// HIP on NVIDIA: all layers in one kernel on tensor cores. Rank 0 is the tiling that is expected to be best.
Planned plan_mma(Index rank, const Case& problem, const DeviceInfo& device);

/// HIP on NVIDIA: f32 inference in one kernel on tensor cores, with three TF32 products for each f32 one.
Planned plan_split_mma(const Case& problem, const DeviceInfo& device);

/// HIP on Hopper: f32 inference or training in one kernel on wgmma, with six bf16 products for each f32 one.
Planned plan_pieces(const Case& problem, const DeviceInfo& device);

}  // namespace nnbench::mlp
