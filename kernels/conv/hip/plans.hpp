#pragma once

#include "kernels/conv/hip/job.hpp"

namespace nnbench::conv_hip {

Planned plan_direct(const Job& job, const DeviceInfo& device);
Planned plan_igemm(const Job& job, const DeviceInfo& device);
Planned plan_winograd_f2(const Job& job, const DeviceInfo& device);
Planned plan_winograd_f4(const Job& job, const DeviceInfo& device);

Planned plan_skinny(const Job& job, const DeviceInfo& device);

/// The configuration of this rank by estimated time, from 0.
Planned plan_wgmma(const Job& job, const DeviceInfo& device, int rank);
/// The same with f32 factors rounded to TF32, for one product in place of three.
Planned plan_wgmma_tf32(Job job, const DeviceInfo& device, int rank);

/// For a case of any direction.
Planned plan_as_matmul(int rank, const Case& problem, const DeviceInfo& device);

Planned plan_planar(Job job, const DeviceInfo& device);

/// The configuration of this rank for depthwise convolutions and small groups.
Planned plan_grouped(const Job& job, const DeviceInfo& device, int rank);

/// The small tile is shrunk until there are enough threads to fill the device.
enum class StencilTile { large, small };

Planned plan_depthwise(const Job& job, const DeviceInfo& device, StencilTile size);

}  // namespace nnbench::conv_hip
