#pragma once

#include <vector>

#include "harness/core/kernel.hpp"
#include "references/matmul/shape.hpp"

// What the portable kernels of both APIs share. They take the shape as arguments, so one program serves many
// cases.
namespace nnbench::matmul {

/// The largest size that a tiled kernel holds in 32 bits, with room for a tile past it.
inline constexpr Index max_tiled_size = Index{1} << 30;
inline constexpr const char* too_large_for_tiles = "its coordinates need more than 32 bits";

bool suits_tiles(const Shape& shape);

/// The bias, or a null pointer.
Argument bias_argument(const Shape& shape);

/// The tensors and the shape: `PROBLEM_PARAMETERS` in hip/problem.hiph, and `Problem` in
/// vulkan/problem.slang.
std::vector<Argument> problem_arguments(const Shape& shape);

/// One thread for each element of c, in workgroups of `elementwise_threads`.
Launch elementwise_launch(Program program, const Shape& shape, const DeviceInfo& device);
inline constexpr Index elementwise_threads = 256;

/// HIP: the launch that adds the splits in a fixed order, and applies the bias and the activation. They lie
/// at the start of the workspace, as [splits, batch, m, n].
Launch finish_launch(const Shape& shape, DType dtype, Index splits, const DeviceInfo& device);

struct TileShape {
    Index rows = 0;
    Index columns = 0;

    [[nodiscard]] Index count(const Shape& shape) const {
        return shape.batch * ceil_div(shape.m, rows) * ceil_div(shape.n, columns);
    }
};

/// Completes `product`, which makes one tile in each workgroup. A HIP kernel also takes the partial sums and
/// their count: its reduction is split where the tiles alone would leave the device idle.
Planned tiled_plan(Launch product, const TileShape& tile, const Shape& shape, DType dtype,
                   const DeviceInfo& device);

/// The side of the FMA kernels' square tile: 128 where that fills the device, or else 64.
Index fma_tile_side(const Shape& shape, const DeviceInfo& device);

}  // namespace nnbench::matmul
