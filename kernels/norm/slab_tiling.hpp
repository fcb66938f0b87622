#pragma once

#include "harness/core/case.hpp"
#include "kernels/common/reduction_tiling.hpp"

namespace nnbench::norm {

/// For the kernels of slab.hiph and slab.slang.
reduction::Tiled tile_slabs(const Case& problem, const DeviceInfo& device, const reduction::Budget& budget);

}  // namespace nnbench::norm
