#include "kernels/conv/direct_runs.hpp"
#include "kernels/conv/vulkan/plans.hpp"

namespace nnbench::conv::vulkan {

Planned plan_direct(const Case& problem, const DeviceInfo& device) {
    const ConvShape shape = ConvShape::of(problem);
    const bool loads_four = shape.layout == Layout::last && shape.channels_per_group() % 4 == 0;
    const DirectRuns runs(shape, shape.filters_per_group() >= 8 ? 8 : 1);
    const Index width = shape.axes[2].out;
    const Index pixels = width >= 12 ? 4 : 1;
    const Index work = shape.n * shape.out_positions() / width * ceil_div(width, pixels) * runs.count;

    Plan plan;
    Launch launch = generic_launch("kernels/conv/vulkan/direct", shape, problem.dtype,
                                   {BufferRef{"x"}, BufferRef{"w"}, bias_pointer(shape), BufferRef{"y"}},
                                   work, device, plan);
    for (const Index constant : {runs.filters, Index{loads_four}, pixels, runs.abreast})
        launch.program.constants.push_back(static_cast<std::uint32_t>(constant));
    plan.steps.emplace_back(std::move(launch));
    return plan;
}

}  // namespace nnbench::conv::vulkan
