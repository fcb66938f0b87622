#include <fmt/format.h>

#include "kernels/attention/key_split.hpp"
#include "kernels/attention/planners.hpp"
#include "kernels/common/programs.hpp"

namespace nnbench::attention {

Planned plan_generic(const Case& problem, const DeviceInfo& device) {
    const Shape shape(problem);
    const Index rows = shape.queries * shape.group();
    const Index side = rows >= 256 && shape.dim > 32 ? 16 : rows > 16 || shape.dim > 16 ? 8 : 4;
    const Index tile = 4 * side;
    const Index workgroups = shape.key_heads() * ceil_div(rows, tile) * ceil_div(shape.dim, tile);
    const KeySplit split(problem, device,
                         {.tile_keys = tile,
                          .workgroups = workgroups,
                          .resident = 8,
                          .iterations = 56 * ceil_div(shape.dim, 16) + 200});
    return split.plan(
        {.program = device.api == Api::vulkan
                        ? slang_program("kernels/attention/vulkan/generic", problem.dtype, {side})
                        : hip_program("kernels/attention/hip/generic.hip", "attend", problem.dtype,
                                      {{"SIDE", side}}),
         .arguments = split.arguments_after({BufferRef{"q"}, BufferRef{"k"}, BufferRef{"v"}}),
         .grid = folded_grid(workgroups * split.splits(), device),
         .workgroup = {side * side, 1, 1}},
        fmt::format("tiles of {}", tile));
}

}  // namespace nnbench::attention
