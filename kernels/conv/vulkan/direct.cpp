#include <algorithm>
#include <vector>

#include "kernels/conv/vulkan/plans.hpp"

namespace nnbench::conv::vulkan {

Planned plan_direct(const Case& problem, const DeviceInfo& device) {
    constexpr Index threads = 64;
    const ConvShape shape = ConvShape::of(problem);
    std::vector<Index> sizes{shape.n, shape.groups, shape.channels_per_group(), shape.filters_per_group()};
    for (const ConvAxis& axis : shape.axes)
        sizes.insert(sizes.end(), {axis.in, axis.out, axis.filter, axis.stride, axis.dilation, axis.pad});

    const bool wide = std::ranges::max(sizes) >> 32 != 0;
    const bool first = shape.layout == Layout::first;
    const bool loads_four = !first && shape.channels_per_group() % 4 == 0;
    const Index block = shape.filters_per_group() >= 8 ? 8 : 1;
    const Index work =
        shape.n * shape.out_positions() * shape.groups * ceil_div(shape.filters_per_group(), block);

    Plan plan;
    Launch launch{.program = slang_program("kernels/conv/vulkan/direct", problem.dtype,
                                           {first, block, loads_four, wide}),
                  .arguments = {BufferRef{"x"}, BufferRef{"w"}, bias_pointer(shape), BufferRef{"y"},
                                wide ? Argument{workspace()} : null_pointer},
                  .grid = folded_grid(ceil_div(work, threads), device)};
    for (const Index size : sizes) {
        push_words(launch, {size});
        if (!wide) continue;
        plan.steps.emplace_back(
            Fill{workspace(plan.workspace_bytes), 4, static_cast<std::uint32_t>(size >> 32)});
        plan.workspace_bytes += 4;
    }
    plan.steps.emplace_back(std::move(launch));
    return plan;
}

}  // namespace nnbench::conv::vulkan
