#include <fmt/format.h>

#include "kernels/attention/key_split.hpp"
#include "kernels/attention/planners.hpp"
#include "kernels/common/programs.hpp"

namespace nnbench::attention {

Planned plan_coopmat(const Case& problem, const DeviceInfo& device) {
    // As in coopmat.slang and shaders.cmake.
    constexpr Index tile_keys = 32;
    constexpr Index max_dim = 128;
    const auto offers = [&](int side) {
        return std::ranges::contains(device.matrix_shapes,
                                     MatrixShape{side, side, side, DType::f32, problem.dtype});
    };
    const Index side = offers(16) ? 16 : offers(8) && problem.dtype == DType::f16 ? 8 : 0;
    if (side == 0)
        return unsupported(
            fmt::format("the device has no square cooperative matrices of {}", to_string(problem.dtype)));
    const Index lanes = device.subgroup_size;
    if (lanes < side || lanes > side * side / 4)
        return unsupported("its subgroups do not suit the size of the matrices");
    const Shape shape(problem);
    if (shape.dim % 8 != 0 || shape.dim > max_dim)
        return unsupported(fmt::format("needs a dim that is a multiple of 8, up to {}", max_dim));

    const Index dim_tiles = ceil_div(shape.dim, side);
    const Index rows = shape.queries * shape.group();
    const auto shared_bytes = [&](Index subgroups) {
        return 16 * (2 * tile_keys * (dim_tiles * side / 8 | 1) +
                     subgroups * side * (tile_keys / 4 + tile_keys / 8 + 2));
    };
    Index subgroups = rows > 4 * side ? 8 : 4;
    while (subgroups > 1 && (shared_bytes(subgroups) > device.shared_memory_bytes ||
                             subgroups * lanes > device.max_workgroup_size))
        subgroups /= 2;
    const Index workgroups = shape.key_heads() * ceil_div(rows, subgroups * side);
    const KeySplit split(problem, device,
                         {.tile_keys = tile_keys,
                          .workgroups = workgroups,
                          .resident = 6,
                          .iterations = 200 + 48 * dim_tiles});
    return split.plan(
        {.program = slang_program(fmt::format("kernels/attention/vulkan/coopmat.{}", side), problem.dtype,
                                  {lanes, subgroups, subgroups * lanes, dim_tiles}),
         .arguments = split.arguments_after({BufferRef{"q"}, BufferRef{"k"}, BufferRef{"v"}}),
         .grid = folded_grid(workgroups * split.splits(), device),
         .full_subgroups = true},
        fmt::format("tiles of {} rows", subgroups * side));
}

}  // namespace nnbench::attention
