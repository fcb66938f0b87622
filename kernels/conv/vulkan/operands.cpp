#include "kernels/conv/vulkan/operands.hpp"

#include <algorithm>

#include "references/conv/direction.hpp"

namespace nnbench::conv::vulkan {
namespace {

/// x or w, as lines of positions. `width.filter` is the number of taps to fold into the channels.
struct Source {
    BufferRef buffer;
    Index samples = 0;
    Index lines = 0;
    Index groups = 0;
    ConvAxis width;
};

ConvAxis pointwise(Index size) {
    return {.in = size, .out = size};
}

BufferRef add_repack(const Source& source, const ConvShape& shape, const Operands& packed,
                     const DeviceInfo& device, Plan& plan) {
    constexpr Index tile_positions = 64;
    constexpr Index threads_per_position = 4;
    constexpr Index enough_workgroups = 2048;

    const Index positions = source.samples * source.lines * source.width.out;
    const Index vectors = source.groups * packed.vectors();
    const Index tiles = ceil_div(positions, tile_positions);
    const Index slices =
        std::min(ceil_div(enough_workgroups, tiles), ceil_div(vectors, threads_per_position));
    const Strides strides =
        Strides::of(shape.layout, source.groups * shape.channels_per_group(), source.lines * source.width.in);
    BufferRef target = reserve(plan, positions * vectors * 16);
    Launch launch{
        .program = slang_program("kernels/conv/vulkan/repack", packed.dtype, {source.width.filter > 1}),
        .arguments = {source.buffer, target, strides.sample},
        .grid = folded_grid(tiles * slices, device)};
    push_words(launch, {strides.position, strides.channel});
    push_axis(launch, source.width);
    push_words(launch, {positions, source.lines, source.groups, shape.channels_per_group(), packed.vectors(),
                        slices});
    plan.steps.emplace_back(std::move(launch));
    return target;
}

}  // namespace

bool Operands::has_small_offsets() const {
    const Index positions =
        std::max(shape.n * shape.in_positions(), shape.filters_per_group() * shape.taps());
    return positions <= max_count / (shape.groups * vectors());
}

std::expected<Operands, std::string> repack_operands(const Case& problem, const DeviceInfo& device,
                                                     Plan& plan) {
    const ConvShape shape = ConvShape::of(problem);
    if (!has_small_indices(shape)) return unsupported(too_large);
    const auto& [depth, height, width] = shape.axes;
    const Index per_vector = 16 / size_of(problem.dtype);
    const Index channels = shape.channels_per_group();
    const Index filled = round_up(channels, per_vector);
    const Index folded = round_up(channels * width.filter, per_vector);
    // Folding repeats each input for every tap that reads it, so it has to shorten the reduction by a fifth.
    const bool folds = 5 * folded <= 4 * filled * width.filter;

    Operands packed{.shape = shape, .dtype = problem.dtype};
    packed.shape.c = shape.groups * (folds ? folded : filled);
    if (folds) packed.shape.axes[2] = pointwise(width.out);
    if (!packed.has_small_offsets()) return unsupported(too_large);

    const bool first = shape.layout == Layout::first;
    if (filled != channels || (first && shape.in_positions() > 1)) {
        packed.x = add_repack(
            {packed.x, shape.n, depth.in * height.in, shape.groups, folds ? width : pointwise(width.in)},
            shape, packed, device, plan);
    }
    if (conv_direction(problem) == ConvDirection::wgrad) {
        ConvShape gradients = shape;
        gradients.c = shape.k;
        Operands rows{.shape = gradients, .dtype = problem.dtype};
        rows.shape.c = shape.groups * round_up(shape.filters_per_group(), per_vector);
        if (shape.n * shape.out_positions() > max_count / (shape.groups * rows.vectors()))
            return unsupported(too_large);
        packed.y = {"dy"};
        if (rows.shape.c != shape.k || (first && shape.out_positions() > 1)) {
            packed.y = add_repack({packed.y, shape.n, 1, shape.groups, pointwise(shape.out_positions())},
                                  gradients, rows, device, plan);
        }
    } else if (filled != channels || (first && shape.taps() > 1)) {
        const ConvAxis taps =
            folds ? ConvAxis{.in = width.filter, .filter = width.filter} : pointwise(width.filter);
        packed.w = add_repack({packed.w, shape.k, depth.filter * height.filter, 1, taps}, shape, packed,
                              device, plan);
    }
    return packed;
}

}  // namespace nnbench::conv::vulkan
