#include <algorithm>
#include <utility>

#include "kernels/conv/hip/plans.hpp"
#include "references/algorithms.hpp"

namespace nnbench::conv_hip {
namespace {

constexpr Index float_bytes = 4;
constexpr Index block_tiles = 32;
constexpr Index block_channels = 8;
/// One step of a fused kernel, or one round of its sums.
constexpr Index least_shared_bytes = 50 << 10;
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

Planned plan_fused(const Job& job, const DeviceInfo& device, Algorithm algorithm) {
    const bool is_f2 = algorithm == algorithms::winograd_f2;
    const Index outputs = is_f2 ? 2 : 4;
    const Index points = (outputs + 2) * (outputs + 2);
    // As many filters as the sums of all points leave registers for.
    const Index block_filters = is_f2 ? 64 : 32;
    const ConvShape& shape = job.shape;
    if (job.is_depthwise()) return unsupported(depthwise_reason);
    if (device.shared_memory_bytes < least_shared_bytes) return unsupported("needs 50 KiB of shared memory");
    const Index channel_bytes = points * (block_filters + block_tiles + 4) * float_bytes;
    const Index step_channels =
        block_channels * channel_bytes <= device.shared_memory_bytes ? block_channels : block_channels / 2;

    Plan plan{.promise = {.algorithm = algorithm}, .note = "fused"};
    const Index filter_blocks = shape.groups * ceil_div(shape.filters_per_group(), block_filters);
    const Index planes = filter_blocks * block_filters * shape.axes[0].filter *
                         round_up(shape.channels_per_group(), step_channels);
    const BufferRef u = allocate(plan, planes * points * float_bytes);
    Macros macros{{"OUTPUTS", outputs},
                  {"BLOCK_FILTERS", block_filters},
                  {"BLOCK_CHANNELS", step_channels},
                  {"POINTS_FIRST", 0},
                  {"SPLIT", 0}};
    plan.steps.emplace_back(
        conv_launch("winograd_filters", job, macros, {job.w, u}, ceil_div(planes, default_threads), device));

    const Index step_bytes = step_channels * channel_bytes;
    const Index buffers = std::min<Index>(2, device.shared_memory_bytes / step_bytes);
    const Index shared_bytes = std::max(buffers * step_bytes, least_shared_bytes);
    const Index tiles = shape.n * shape.axes[0].out * plane_tiles(shape, outputs);
    macros.insert({{"BLOCK_TILES", block_tiles}, {"BUFFERS", buffers}, {"SHARED_BYTES", shared_bytes}});
    Launch launch = conv_launch("winograd_fused", job, macros, {job.x, u, job.bias_argument(), job.y},
                                ceil_div(tiles, block_tiles) * filter_blocks, device);
    launch.dynamic_shared_bytes = shared_bytes;
    plan.steps.emplace_back(std::move(launch));
    return plan;
}

Planned plan_unfused_f4(const Job& job, const DeviceInfo& device) {
    constexpr Index outputs = 4;
    constexpr Index points = 36;
    const ConvShape& shape = job.shape;
    Plan stages;
    Job products = transformed_job(shape, outputs, points);
    const Index in_tiles = shape.n * products.shape.in_positions();
    const Index planes = shape.k * shape.axes[0].filter * shape.channels_per_group();
    products.x = allocate(stages, in_tiles * products.shape.c * float_bytes);
    products.w = allocate(stages, 2 * planes * points * float_bytes);
    products.y = allocate(stages, products.pixels() * products.shape.k * float_bytes);
    products.reserved_bytes = stages.workspace_bytes;
    // Weights that need no padding skip the launch that would split them.
    products.has_split_weights = true;
    Planned plan = plan_wgmma(products, device, 0);
    products.has_split_weights = plan.has_value();
    if (!plan) plan = plan_wgmma(products, device, 0);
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
    const Macros unblocked{{"OUTPUTS", outputs},
                           {"BLOCK_FILTERS", 1},
                           {"BLOCK_CHANNELS", 1},
                           {"POINTS_FIRST", 1},
                           {"SPLIT", products.has_split_weights}};
    plan->steps.insert(plan->steps.begin(),
                       {conv_launch("winograd_filters", job, unblocked, {job.w, products.w},
                                    ceil_div(planes, default_threads), device),
                        transform_tiles(true, in_tiles, shape.c, {job.x, products.x})});
    if (products.has_split_weights) {
        plan->variants.emplace_back("weights split by their transform");
        overlap_launches(*plan);
    }
    plan->steps.emplace_back(
        transform_tiles(false, products.pixels(), shape.k, {products.y, job.bias_argument(), job.y}));
    plan->workspace_bytes = std::max(plan->workspace_bytes, stages.workspace_bytes);
    plan->promise.algorithm = algorithms::winograd_f4;
    return plan;
}

}  // namespace

Planned plan_winograd_f2(const Job& job, const DeviceInfo& device) {
    if (!job.shape.suits_winograd()) return unsupported(not_winograd);
    return plan_fused(job, device, algorithms::winograd_f2);
}

Planned plan_winograd_f4(const Job& job, const DeviceInfo& device) {
    if (!job.shape.suits_winograd()) return unsupported(not_winograd);
    if (job.dtype != DType::f32) return unsupported("its f32 arithmetic pays only in f32");
    // With few channels or filters, the transformed tensors' trip through memory costs more than it saves.
    if (std::min(job.shape.channels_per_group(), job.shape.filters_per_group()) < 48)
        return plan_fused(job, device, algorithms::winograd_f4);
    return plan_unfused_f4(job, device);
}

}  // namespace nnbench::conv_hip
