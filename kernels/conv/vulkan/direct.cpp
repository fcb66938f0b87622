#include "kernels/conv/vulkan/plans.hpp"

namespace nnbench::conv::vulkan {

Planned plan_direct(const Case& problem, const DeviceInfo& device) {
    const ConvShape shape = ConvShape::of(problem);
    const bool loads_four = shape.layout == Layout::last && shape.channels_per_group() % 4 == 0;
    const std::uint32_t block = shape.filters_per_group() >= 8 ? 8 : 1;
    const Index width = shape.axes[2].out;
    const std::uint32_t pixels = block > 1 && width >= 12 ? 4 : 1;
    const Index work = shape.n * shape.out_positions() / width * ceil_div(width, pixels) * shape.groups *
                       ceil_div(shape.filters_per_group(), block);

    Plan plan;
    Launch launch = generic_launch("kernels/conv/vulkan/direct", shape, problem.dtype,
                                   {BufferRef{"x"}, BufferRef{"w"}, bias_pointer(shape), BufferRef{"y"}},
                                   work, device, plan);
    launch.program.constants.insert(launch.program.constants.end(), {block, loads_four ? 1U : 0U, pixels});
    plan.steps.emplace_back(std::move(launch));
    return plan;
}

}  // namespace nnbench::conv::vulkan
