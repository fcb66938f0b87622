#include <algorithm>
#include <utility>

#include "kernels/conv/hip/plans.hpp"

namespace nnbench::conv_hip {
namespace {

constexpr Index float_bytes = 4;
constexpr Index block_tiles = 32;
constexpr Index block_channels = 8;
constexpr const char* not_winograd = "needs a 3x3 filter with stride and dilation 1 on height and width";

/// The tiles of one plane.
Index plane_tiles(const ConvShape& shape, Index outputs) {
    return ceil_div(shape.axes[1].out, outputs) * ceil_div(shape.axes[2].out, outputs);
}

/// The products of all points as one convolution along the depth, with a group for each point.
Job transformed_job(const ConvShape& shape, Index outputs, Index points) {
    const Index tiles = plane_tiles(shape, outputs);
    return {.shape = {.n = shape.n,
                      .c = shape.c * points,
                      .k = shape.k * points,
                      .groups = shape.groups * points,
                      .axes = {ConvAxis{}, shape.axes[0], pointwise_axis(tiles)}}};
}

}  // namespace

Planned plan_winograd_fused(const Job& job, const DeviceInfo& device) {
    constexpr Index outputs = 2;
    constexpr Index points = 16;
    constexpr Index block_filters = 64;
    constexpr Index step_bytes = points * block_channels * (block_filters + block_tiles + 4) * float_bytes;
    const ConvShape& shape = job.shape;
    if (!shape.suits_winograd()) return unsupported(not_winograd);
    if (job.is_depthwise()) return unsupported(depthwise_reason);
    if (device.shared_memory_bytes < step_bytes) return unsupported("needs 50 KiB of shared memory");

    Plan plan{.promise = {.algorithm = Algorithm::winograd_f2}};
    const Index filter_blocks = shape.groups * ceil_div(shape.filters_per_group(), block_filters);
    const Index planes = filter_blocks * block_filters * shape.axes[0].filter *
                         round_up(shape.channels_per_group(), block_channels);
    const BufferRef u = allocate(plan, planes * points * float_bytes);
    Macros macros{{"OUTPUTS", outputs},
                  {"BLOCK_FILTERS", block_filters},
                  {"BLOCK_CHANNELS", block_channels},
                  {"POINTS_FIRST", 0}};
    plan.steps.emplace_back(
        conv_launch("winograd_filters", job, macros, {job.w, u}, ceil_div(planes, default_threads), device));

    const Index buffers = std::min<Index>(2, device.shared_memory_bytes / step_bytes);
    const Index tiles = shape.n * shape.axes[0].out * plane_tiles(shape, outputs);
    macros.insert({{"BLOCK_TILES", block_tiles}, {"BUFFERS", buffers}, {"STEP_BYTES", step_bytes}});
    Launch launch = conv_launch("winograd_fused", job, macros, {job.x, u, job.bias_argument(), job.y},
                                ceil_div(tiles, block_tiles) * filter_blocks, device);
    launch.dynamic_shared_bytes = buffers * step_bytes;
    plan.steps.emplace_back(std::move(launch));
    return plan;
}

Planned plan_winograd_unfused(const Job& job, const DeviceInfo& device) {
    constexpr Index outputs = 4;
    constexpr Index points = 36;
    const ConvShape& shape = job.shape;
    if (!shape.suits_winograd()) return unsupported(not_winograd);
    if (job.dtype != DType::f32) return unsupported("its transformed f32 tensors pay only in f32");
    if (std::min(shape.channels_per_group(), shape.filters_per_group()) < 48) {
        return unsupported(
            "with under 48 channels or filters a group, its transforms cost more than it saves");
    }

    Plan stages;
    Job products = transformed_job(shape, outputs, points);
    const Index in_tiles = shape.n * products.shape.in_positions();
    const Index planes = shape.k * shape.axes[0].filter * shape.channels_per_group();
    products.x = allocate(stages, in_tiles * products.shape.c * float_bytes);
    products.w = allocate(stages, planes * points * float_bytes);
    products.y = allocate(stages, products.pixels() * products.shape.k * float_bytes);
    products.reserved_bytes = stages.workspace_bytes;
    Planned plan = plan_wgmma(products, device, 0);
    if (!plan) plan = plan_igemm(products, device);
    if (!plan) return plan;

    const auto transform_tiles = [&](bool inputs, Index tiles, Index channels,
                                     std::vector<Argument> arguments) {
        const Macros macros{{"OUTPUTS", outputs},
                            {"INPUTS", inputs},
                            {"BLOCK_TILES", block_tiles},
                            {"BLOCK_CHANNELS", block_channels}};
        const Index threads = round_up(tiles, block_tiles) * round_up(channels, block_channels);
        return conv_launch("winograd_tiles", job, macros, std::move(arguments),
                           ceil_div(threads, default_threads), device);
    };
    const Macros unblocked{
        {"OUTPUTS", outputs}, {"BLOCK_FILTERS", 1}, {"BLOCK_CHANNELS", 1}, {"POINTS_FIRST", 1}};
    plan->steps.insert(plan->steps.begin(),
                       {conv_launch("winograd_filters", job, unblocked, {job.w, products.w},
                                    ceil_div(planes, default_threads), device),
                        transform_tiles(true, in_tiles, shape.c, {job.x, products.x})});
    plan->steps.emplace_back(
        transform_tiles(false, products.pixels(), shape.k, {products.y, job.bias_argument(), job.y}));
    plan->workspace_bytes = std::max(plan->workspace_bytes, stages.workspace_bytes);
    plan->promise.algorithm = Algorithm::winograd_f4;
    return plan;
}

}  // namespace nnbench::conv_hip
