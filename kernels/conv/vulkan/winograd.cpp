#include <algorithm>

#include "kernels/conv/vulkan/plans.hpp"
#include "references/algorithms.hpp"

namespace nnbench::conv::vulkan {
namespace {

constexpr Index transform_threads = 128;

/// The Tiling of winograd.slang.
struct Tiling {
    Layout layout = Layout::last;
    Index samples = 0;
    std::array<Index, 3> size{};
    Index tiles_high = 1;
    Index tiles_wide = 1;
    Index groups = 1;
    Index channels = 0;
    Index slots = 0;

    /// With channels first, eight slots fill a memory sector on one side, and tiles do on the other.
    [[nodiscard]] Index run() const {
        return layout == Layout::first ? std::min<Index>(8, groups * slots) : groups * slots;
    }
    [[nodiscard]] Index tiles() const { return samples * size[0] * tiles_high * tiles_wide; }
    [[nodiscard]] Index patches() const { return tiles() * round_up(groups * slots, run()); }
};

Launch transform(Program program, std::vector<Argument> pointers, const Tiling& tiling,
                 const DeviceInfo& device) {
    const auto [depth, height, width] = tiling.size;
    const Strides strides =
        Strides::of(tiling.layout, tiling.groups * tiling.channels, depth * height * width);
    Launch launch{.program = std::move(program),
                  .arguments = std::move(pointers),
                  .grid = folded_grid(ceil_div(tiling.patches(), transform_threads), device)};
    launch.arguments.emplace_back(strides.sample);
    push_words(launch,
               {strides.channel, strides.position, tiling.samples, depth, height, width, tiling.tiles_high,
                tiling.tiles_wide, tiling.groups, tiling.channels, tiling.slots, tiling.run()});
    return launch;
}

/// Each point of the patch is a convolution along depth alone, over an image of tiles: a group of its own.
ConvShape product_shape(const ConvShape& shape, const Tiling& input, Index points) {
    return {.n = shape.n,
            .c = points * shape.groups * input.slots,
            .k = points * shape.k,
            .groups = points * shape.groups,
            .axes = {shape.axes[0],
                     {.in = input.tiles_high, .out = input.tiles_high},
                     {.in = input.tiles_wide, .out = input.tiles_wide}}};
}

}  // namespace

Planned plan_winograd(Index tile, const Case& problem, const DeviceInfo& device) {
    const ConvShape shape = ConvShape::of(problem);
    if (!shape.suits_winograd())
        return unsupported("needs a filter of 3x3, with stride and dilation 1, in height and width");
    if (tile == 4 && problem.dtype != DType::f32)
        return unsupported("is for f32: 16-bit formats gain more from matrix units");
    if (!has_small_indices(shape)) return unsupported(too_large);
    const auto& [depth, height, width] = shape.axes;
    const Index points = (tile + 2) * (tile + 2);
    const Index high = ceil_div(height.out, tile);
    const Index wide = ceil_div(width.out, tile);
    const Index channels = shape.channels_per_group();
    const Index filters = shape.filters_per_group();
    const Index slots = round_up(channels, 4);
    const Tiling input{shape.layout, shape.n, {depth.in, height.in, width.in}, high, wide, shape.groups,
                       channels,     slots};
    const Tiling filter{shape.layout, shape.k, {depth.filter, 3, 3}, 1, 1, 1, channels, slots};
    const Tiling output{shape.layout, shape.n, {depth.out, height.out, width.out}, high, wide, shape.groups,
                        filters,      filters};
    Operands product{.shape = product_shape(shape, input, points)};
    if (!product.has_small_offsets() || output.tiles() > max_count / points / round_up(shape.k, 8))
        return unsupported(too_large);

    Plan plan{.promise = {.algorithm = tile == 2 ? algorithms::winograd_f2 : algorithms::winograd_f4}};
    const auto reserve_points = [&](const Tiling& tiling) {
        return reserve(plan, tiling.tiles() * points * tiling.groups * tiling.slots * 4);
    };
    const auto program = [&](std::string_view stem) { return slang_program(stem, problem.dtype, {tile}); };
    product.x = reserve_points(input);
    product.w = reserve_points(filter);
    product.y = reserve_points(output);

    Launch first =
        transform(program("kernels/conv/vulkan/winograd_input"), {BufferRef{"x"}, product.x}, input, device);
    push_words(first, {height.pad, width.pad});
    plan.steps = {transform(program("kernels/conv/vulkan/winograd_filter"), {BufferRef{"w"}, product.w},
                            filter, device),
                  std::move(first)};
    Planned whole = finish_with_igemm(std::move(plan), product, 128, device);
    if (whole) {
        whole->steps.emplace_back(transform(program("kernels/conv/vulkan/winograd_output"),
                                            {product.y, bias_pointer(shape), BufferRef{"y"}}, output,
                                            device));
    }
    return whole;
}

}  // namespace nnbench::conv::vulkan
