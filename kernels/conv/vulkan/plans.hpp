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

/// A workgroup's tile, counted in the device's matrix fragments. The case decides how many fragments of
/// filters a subgroup takes.
struct MatrixTiling {
    Index row_fragments = 4;  ///< Of one subgroup; even.
    Index row_subgroups = 1;
    Index filter_subgroups = 1;
    Index steps = 2;           ///< Of the reduction in a stage; a power of two.
    Index halo_fragments = 0;  ///< Room for a halo after the tile's rows. With none, every tap is gathered.
    bool prefetch = false;
    bool lane_order = true;
};

Planned plan_coopmat(MatrixTiling tiling, const Case& problem, const DeviceInfo& device);

}  // namespace nnbench::conv::vulkan
