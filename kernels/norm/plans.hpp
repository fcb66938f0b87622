#pragma once

#include "harness/core/case.hpp"
#include "kernels/common/reduction_launch.hpp"

namespace nnbench::norm {

Plan plan_generic(const Case& problem, const DeviceInfo& device);
reduction::Tiled tile_forward(const Case& problem, const DeviceInfo& device, const reduction::Budget& budget);
Plan plan_tiled(const Case& problem, const DeviceInfo& device, const reduction::Tiling& tiling);

Plan plan_generic_backward(const Case& problem, const DeviceInfo& device);
/// The budget must be one for the case's class of shape.
reduction::Tiled tile_backward(const Case& problem, const DeviceInfo& device,
                               const reduction::Budget& budget);
Plan plan_tiled_backward(const Case& problem, const DeviceInfo& device, const reduction::Tiling& tiling);

}  // namespace nnbench::norm
