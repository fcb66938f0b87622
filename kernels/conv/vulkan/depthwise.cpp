#include <algorithm>

#include <fmt/format.h>

#include "kernels/conv/vulkan/plans.hpp"

namespace nnbench::conv::vulkan {
namespace {

constexpr Index stencil_threads = 128;
constexpr Index shared_weights = 2048;
constexpr Index max_run_inputs = 24;

/// Elements between neighbours along a spatial axis, where `side` gives each axis's length.
Index step_of(const ConvShape& shape, std::size_t axis, Index ConvAxis::* side, Index position_stride) {
    for (std::size_t inner = axis + 1; inner < shape.axes.size(); ++inner)
        position_stride *= shape.axes[inner].*side;
    return position_stride;
}

Index channels_together(const ConvShape& shape) {
    if (shape.layout == Layout::first || shape.k != shape.c) return 1;
    return shape.k % 4 == 0 ? 4 : 2 - shape.k % 2;
}

/// Several lines share their loads, but make fewer threads.
Index lines_in_patch(const ConvShape& shape, const ConvAxis& across, Index together,
                     const DeviceInfo& device) {
    constexpr Index outputs_to_fill_unit = Index{1} << 15;
    if (across.stride != 1 || across.dilation != 1 || across.filter == 1 || across.filter > 7) return 1;
    if (shape.n * shape.k * shape.out_positions() < device.compute_units * outputs_to_fill_unit) return 1;
    return shape.layout == Layout::first || together == 4 ? 2 : 4;
}

}  // namespace

Planned plan_depthwise(const Case& problem, const DeviceInfo& device) {
    const ConvShape shape = ConvShape::of(problem);
    if (shape.channels_per_group() != 1) return unsupported("needs one input channel in a group");
    const Strides in = Strides::of(shape.layout, shape.c, shape.in_positions());
    const Strides out = Strides::of(shape.layout, shape.k, shape.out_positions());
    if (!has_small_indices(shape) || std::max(in.sample, out.sample) > max_count)
        return unsupported(too_large);

    const bool first = shape.layout == Layout::first;
    const std::array<std::size_t, 3> order{0, first ? 2U : 1U, first ? 1U : 2U};
    const ConvAxis& run = shape.axes[order[2]];
    const Index together = channels_together(shape);
    const ConvAxis& across = shape.axes[order[1]];
    const Index lines = lines_in_patch(shape, across, together, device);
    const Index length = run.stride > 1 && together == 4 ? 4 : 8;
    if ((length - 1) * run.stride + (run.filter - 1) * run.dilation >= max_run_inputs)
        return unsupported("a run's inputs do not fit in registers");
    const Index most_lanes = std::min<Index>(first ? 1 : 32, shared_weights / (together * shape.taps()));
    if (most_lanes == 0) return unsupported("its filter does not fit in shared memory");

    const Index channel_tiles = ceil_div(shape.k / together, most_lanes);
    const Index lanes = ceil_div(shape.k / together, channel_tiles);
    const Index runs = shape.n * shape.axes[0].out * ceil_div(across.out, lines) * ceil_div(run.out, length);
    const Index workgroups = channel_tiles * ceil_div(runs, stencil_threads / lanes);
    if (2 * workgroups > max_count) return unsupported(too_large);

    Launch launch{.program = slang_program("kernels/conv/vulkan/depthwise", problem.dtype,
                                           {run.filter, run.stride, run.dilation, length, together,
                                            shared_weights, lines, lines > 1 ? across.filter : 1}),
                  .arguments = {BufferRef{"x"}, BufferRef{"w"}, bias_pointer(shape), BufferRef{"y"}},
                  .grid = folded_grid(workgroups, device)};
    for (const std::size_t axis : order) {
        push_axis(launch, shape.axes[axis]);
        push_words(launch, {step_of(shape, axis, &ConvAxis::in, in.position),
                            step_of(shape, axis, &ConvAxis::out, out.position),
                            step_of(shape, axis, &ConvAxis::filter, 1)});
    }
    push_words(launch, {shape.k, shape.filters_per_group(), lanes, in.channel, out.channel, in.sample,
                        out.sample, shape.n});
    return Plan{.steps = {std::move(launch)},
                .note = fmt::format("{}x{} outputs of {} channels a thread", lines, length, together)};
}

}  // namespace nnbench::conv::vulkan
