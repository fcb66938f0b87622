#include <algorithm>
#include <optional>

#include <fmt/format.h>

#include "kernels/conv/channel_window.hpp"
#include "kernels/conv/vulkan/plans.hpp"

namespace nnbench::conv::vulkan {
namespace {

/// As in grouped.slang.
constexpr Index max_rows = 8;
constexpr Index max_taps = 9;

/// One way to run grouped.slang, whose names these are.
struct BoxTiling {
    const ConvShape* shape;
    Index size;  ///< Of a fragment's side.
    Index staged_octet;
    Index slices;
    Index steps;
    Index block_octets;
    Index samples = 1;
    Index depth = 1;
    Index rows = 1;
    Index width = 1;
    Index tiles = 1;

    [[nodiscard]] Index reach() const { return (span(shape->axes[2], 1) - 1) / shape->axes[2].stride; }
    [[nodiscard]] Index tasks() const { return depth * tiles; }
    [[nodiscard]] Index subgroups() const { return slices * std::min<Index>(tasks(), slices > 2 ? 2 : 4); }
    [[nodiscard]] Index blocks() const { return ceil_div(shape->k, slices * size); }

    /// Along the width, height and depth.
    [[nodiscard]] std::array<Index, 3> boxes() const {
        const auto& axes = shape->axes;
        return {ceil_div(axes[2].out, width), ceil_div(axes[1].out, rows), ceil_div(axes[0].out, depth)};
    }

    [[nodiscard]] Index workgroups() const {
        return blocks() * ceil_div(shape->n, samples) * checked_product(boxes());
    }

    [[nodiscard]] Index staged_slots() const {
        const auto& axes = shape->axes;
        return span(axes[0], depth) * span(axes[1], rows) * (tiles * size + reach()) * axes[2].stride;
    }

    [[nodiscard]] Index shared_vectors() const {
        return staged_slots() * (block_octets | 1) + subgroups() * size * (size / 8 * staged_octet | 1);
    }

    [[nodiscard]] Index shared_bytes() const { return shared_vectors() * 16 + slices * size * 4; }

    /// Cycles of the busiest multiprocessor, roughly: staging, then the products and their loads.
    [[nodiscard]] double cost(const DeviceInfo& device) const {
        const auto& axes = shape->axes;
        const Index columns = slices * tasks() * axes[0].filter * axes[2].filter * steps;
        const Index products =
            columns * (3 * rows * axes[1].filter + 2 * (span(axes[1], rows) + 2 * axes[1].filter));
        // Rows of under 64 bytes waste bursts of memory, and few subgroups cannot hide its latency.
        const Index staging = staged_slots() * std::max<Index>(block_octets, 4) / 2;
        const Index resident = std::min<Index>(16, 200 * 1024 / shared_bytes());
        const Index latency = 1500 / resident + (subgroups() * resident < 16 ? products / 2 : 0);
        return static_cast<double>(ceil_div(workgroups(), device.compute_units)) *
               (products + staging + latency);
    }
};

std::optional<BoxTiling> cheapest_tiling(const ConvShape& shape, DType dtype, MatrixBuild build,
                                         const DeviceInfo& device) {
    const Index size = build.side;
    const auto& [depth, height, width] = shape.axes;
    std::optional<BoxTiling> best;
    const auto consider = [&](const BoxTiling& tiling) {
        if (tiling.shared_bytes() > device.shared_memory_bytes) return;
        if (tiling.subgroups() * device.subgroup_size > device.max_workgroup_size) return;
        if (!best || tiling.cost(device) < best->cost(device)) best = tiling;
    };
    // A CPU takes seconds to compile a tall tile.
    const Index most_rows = std::min<Index>(height.out, device.is_cpu ? 2 : max_rows);
    for (Index slices = 1; slices <= std::min<Index>(4, ceil_div(shape.k, size)); ++slices) {
        const ChannelWindow window = ChannelWindow::of(shape, size, slices);
        const Index steps = ceil_div(window.octets * 8, build.terms);
        BoxTiling tiling{&shape, size,  dtype == DType::bf16 ? 2 : 1,
                         slices, steps, window.furthest + steps * build.terms / 8};
        for (tiling.tiles = 1; tiling.tiles <= 4; ++tiling.tiles) {
            const Index columns = tiling.tiles * size;
            tiling.width = ceil_div(width.out, ceil_div(width.out, columns));
            tiling.samples = std::min(shape.n, (columns + tiling.reach()) / (tiling.width + tiling.reach()));
            for (tiling.depth = 1; tiling.depth <= std::min<Index>(4, depth.out); ++tiling.depth) {
                for (tiling.rows = 1; tiling.rows <= most_rows; ++tiling.rows) consider(tiling);
            }
        }
    }
    return best;
}

}  // namespace

Planned plan_grouped(const Case& problem, const DeviceInfo& device) {
    const auto build = matrix_build(problem, device);
    if (!build) return unsupported(build.error());
    const ConvShape shape = ConvShape::of(problem);
    const auto& [depth, height, width] = shape.axes;
    if (shape.groups == 1) return unsupported("needs more than one group");
    if (const char* reason = why_not_small_groups(shape)) return unsupported(reason);
    if (shape.c % 8 != 0 || shape.k % 8 != 0)
        return unsupported("needs channels and filters in multiples of 8");
    if (height.filter > max_taps)
        return unsupported(fmt::format("a column of more than {} taps does not fit in registers", max_taps));
    const Index vectors =
        shape.n * std::max(shape.in_positions() * shape.c, shape.out_positions() * shape.k) / 8;
    if (!has_small_indices(shape) || vectors > max_count) return unsupported(too_large);

    const auto tiling = cheapest_tiling(shape, problem.dtype, *build, device);
    if (!tiling) return unsupported("the inputs of one fragment of outputs do not fit in shared memory");
    const Index fragments = ceil_div(shape.k, build->side) * shape.taps() * tiling->steps;
    if (std::max(fragments * build->side * build->terms, 2 * tiling->workgroups()) > max_count)
        return unsupported(too_large);

    Plan plan{.note = fmt::format("boxes of {}x{}x{}x{} outputs of {} filters", tiling->samples,
                                  tiling->depth, tiling->rows, tiling->width, tiling->slices * build->side)};
    const BufferRef packed = reserve(plan, fragments * build->side * build->terms * size_of(problem.dtype));
    const Index lanes = device.subgroup_size;
    Launch pack{.program = slang_program(build->of("pack_groups"), problem.dtype, {lanes, 1, tiling->steps}),
                .arguments = {BufferRef{"w"}, packed},
                .grid = folded_grid(fragments, device),
                .full_subgroups = true};
    push_words(pack, {shape.k, shape.filters_per_group(), shape.channels_per_group(), depth.filter,
                      height.filter, width.filter});

    Launch product{
        .program = slang_program(
            build->of("grouped"), problem.dtype,
            {lanes, 1, tiling->steps, tiling->subgroups() * lanes, tiling->slices, tiling->block_octets,
             tiling->shared_vectors(), tiling->samples, tiling->depth, tiling->rows, tiling->width,
             tiling->tiles, span(depth, tiling->depth), height.filter, height.stride, height.dilation,
             width.stride, tiling->reach(), device.is_cpu ? 1 : 8}),
        .arguments = {BufferRef{"x"}, packed, bias_pointer(shape), BufferRef{"y"}},
        .grid = folded_grid(tiling->workgroups(), device),
        .full_subgroups = true};
    for (const ConvAxis& axis : shape.axes) push_axis(product, axis);
    const auto boxes = tiling->boxes();
    push_words(product, {shape.n, shape.c / 8, shape.k, shape.channels_per_group(), shape.filters_per_group(),
                         tiling->blocks(), boxes[0], boxes[1], boxes[2]});
    plan.steps = {std::move(pack), std::move(product)};
    plan.variants = {tiling->samples > 1 ? "several samples a box" : "one sample a box",
                     tiling->steps > 1 ? "several fragments of channels" : "one fragment of channels"};
    return plan;
}

}  // namespace nnbench::conv::vulkan
