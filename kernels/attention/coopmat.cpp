#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "kernels/attention/key_split.hpp"
#include "kernels/attention/planners.hpp"
#include "kernels/common/programs.hpp"

namespace nnbench::attention {

Planned plan_coopmat(const Case& problem, const DeviceInfo& device) {
    // As in coopmat.slang and shaders.cmake.
    constexpr Index tile_keys = 32;
    constexpr Index max_dim = 128;
    constexpr std::array<MatrixShape, 4> built{{{16, 16, 16, DType::f32, DType::f16},
                                                {16, 16, 16, DType::f32, DType::bf16},
                                                {8, 8, 8, DType::f32, DType::f16},
                                                {8, 8, 16, DType::f32, DType::f16}}};
    const auto* matrix = std::ranges::find_if(built, [&](const MatrixShape& each) {
        return each.factors == problem.dtype && std::ranges::contains(device.matrix_shapes, each);
    });
    if (matrix == built.end())
        return unsupported(
            fmt::format("the device has no cooperative matrices of {} in a shape that it is built for",
                        to_string(problem.dtype)));
    const Index side = matrix->m;
    const Index terms = matrix->k;
    const Index lanes = device.subgroup_size;
    // Each of a row's lanes takes a run of 8 keys or more.
    if (lanes < side || lanes / side > tile_keys / 8)
        return unsupported("its subgroups do not suit the size of the matrices");
    const Shape shape(problem);
    if (shape.dim % 8 != 0 || shape.dim > max_dim)
        return unsupported(fmt::format("needs a dim that is a multiple of 8, up to {}", max_dim));

    const Index dim_tiles = round_up(shape.dim, terms) / side;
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
        {.program = slang_program(fmt::format("kernels/attention/vulkan/coopmat.{}x{}", side, terms),
                                  problem.dtype, {lanes, subgroups, subgroups * lanes, dim_tiles}),
         .arguments = split.arguments_after({BufferRef{"q"}, BufferRef{"k"}, BufferRef{"v"}}),
         .grid = folded_grid(workgroups * split.splits(), device),
         .full_subgroups = true},
        fmt::format("tiles of {} rows", subgroups * side));
}

}  // namespace nnbench::attention
