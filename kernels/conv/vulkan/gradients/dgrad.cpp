#include "kernels/conv/vulkan/gradients/plans.hpp"
#include "kernels/conv/vulkan/launch.hpp"

namespace nnbench::conv::vulkan {
namespace {

/// With the Phases of phases.slang after `pointers`.
Launch phase_launch(std::string_view stem, const DgradAsForward& form, DType dtype,
                    std::vector<Argument> pointers, Index threads, const DeviceInfo& device) {
    const ConvShape& shape = form.shape;
    Launch launch{.program = slang_program(stem, dtype),
                  .arguments = std::move(pointers),
                  .grid = folded_grid(ceil_div(threads, 128), device)};
    for (int number = 0; number < 3; ++number) {
        const PhaseAxis& cut = form.axes[number];
        const ConvAxis& forward = form.forward.axes[number];
        push_axis(launch, shape.axes[number]);
        push_words(launch, {cut.phases, cut.spacing, cut.lead, cut.first_block, forward.out, forward.filter,
                            forward.dilation});
    }
    push_words(launch, {shape.n, shape.groups, shape.channels_per_group(), shape.filters_per_group(),
                        shape.layout == Layout::first});
    return launch;
}

}  // namespace

Planned plan_dgrad_direct(const Case& problem, const DeviceInfo& device) {
    const ConvShape shape = ConvShape::of(problem);
    Plan plan;
    Launch launch = generic_launch("kernels/conv/vulkan/dgrad_direct", shape, problem.dtype,
                                   {BufferRef{"dy"}, BufferRef{"w"}, bias_pointer(shape), BufferRef{"dx"}},
                                   problem.tensor("dx").elements(), device, plan);
    plan.steps.emplace_back(std::move(launch));
    return plan;
}

Launch pack_dgrad_filters(const DgradAsForward& form, DType dtype, const BufferRef& filters,
                          const DeviceInfo& device) {
    return phase_launch(
        "kernels/conv/vulkan/dgrad_filters", form, dtype, {BufferRef{"w"}, filters},
        form.forward.k * form.forward.taps() * ceil_div(form.shape.filters_per_group(), 16 / size_of(dtype)),
        device);
}

Launch interleave_phases(const DgradAsForward& form, DType dtype, const BufferRef& blocks,
                         const DeviceInfo& device) {
    const ConvShape& shape = form.shape;
    const Index run = 16 / size_of(dtype);
    return phase_launch(
        "kernels/conv/vulkan/dgrad_interleave", form, dtype, {blocks, bias_pointer(shape), BufferRef{"dx"}},
        shape.n * shape.in_positions() * shape.groups * ceil_div(shape.channels_per_group(), run), device);
}

}  // namespace nnbench::conv::vulkan
