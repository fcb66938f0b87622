#include "kernels/conv/vulkan/gemm.hpp"

#include <algorithm>

#include <fmt/format.h>

namespace nnbench::conv::vulkan {
namespace {

std::array<ConvAxis, 3> gathered_axes(const ConvShape& shape, const RowSpace& space) {
    auto axes = shape.axes;
    axes[1].filter /= space.halo_height;
    axes[2].filter /= space.halo_width;
    return axes;
}

}  // namespace

const char* why_not_gathered(const ConvShape& shape, const RowSpace& space) {
    const auto [depth, height, width] = gathered_axes(shape, space);
    return depth.filter + height.filter + width.filter > 31 ? "the filter's sides add up to more than 31"
                                                            : nullptr;
}

void push_geometry(Launch& launch, const Operands& operands, const RowSpace& space) {
    const ConvShape& shape = operands.shape;
    for (const ConvAxis& axis : gathered_axes(shape, space)) push_axis(launch, axis);
    push_words(launch, {shape.n, shape.groups, operands.vectors(), shape.filters_per_group(),
                        space.pitch_height, space.pitch_width, space.strips, space.strip_width, space.rows,
                        shape.layout == Layout::first});
}

std::expected<Gemm, std::string> Gemm::of(const Operands& operands, const RowSpace& space, GemmTile tile,
                                          const DeviceInfo& device) {
    Gemm gemm;
    gemm.operands_ = operands;
    gemm.space_ = space;
    gemm.tile_ = tile;
    if (const char* reason = why_not_gathered(operands.shape, space)) return unsupported(reason);
    if (std::max(space.rows, 2 * gemm.tiles()) > max_count) return unsupported(too_large);
    if (const Index sums = gemm.tiles() * tile.rows * tile.filters;
        sums > (1 << 22) && sums / 16 > space.rows * operands.shape.k)
        return unsupported("its groups are so small that they fill less than a sixteenth of a tile");

    // Two workgroups fill a compute unit, and a part must be long enough to pay for storing its sums.
    constexpr Index shortest_part_vectors = 32;
    const Index wave = 2 * device.compute_units;
    const Index length = gemm.stages() * space.halo_taps() * tile.stage_vectors;
    gemm.whole_tiles_ = gemm.tiles() / wave * wave / gemm.tiles_across() * gemm.tiles_across();
    const Index rest = gemm.tiles() - gemm.whole_tiles_;
    Index most_parts = std::min(length / shortest_part_vectors, gemm.stages());
    if (gemm.whole_tiles_ > 0) {
        // After whole waves, the merge's launch pays only for long tiles, and only until the waves drift
        // apart.
        constexpr Index shortest_vectors = 128;
        constexpr Index most_waves = 4;
        const bool pays = rest > 0 && length >= shortest_vectors && gemm.tiles() / wave <= most_waves;
        if (!pays) return gemm;
        most_parts = std::min<Index>(most_parts, 2);
    }
    gemm.parts_ = std::max<Index>(1, std::min(wave / rest, most_parts));
    return gemm;
}

Index Gemm::stages() const {
    return ceil_div(operands_.shape.taps() / space_.halo_taps() * operands_.vectors(), tile_.stage_vectors);
}

Index Gemm::tiles_across() const {
    return operands_.shape.groups * ceil_div(operands_.shape.filters_per_group(), tile_.filters);
}

void Gemm::add_to(Plan& plan, Launch product, const BufferRef& weights, const DeviceInfo& device) const {
    const ConvShape& shape = operands_.shape;
    const Index filters = shape.filters_per_group();
    const Index group_pitch = round_up(filters, tile_.filters);
    const Index row_pitch = shape.groups * group_pitch;
    const Index first_split_row = whole_tiles_ / tiles_across() * tile_.rows;
    const Index split_rows = std::max<Index>(space_.rows - first_split_row, 1);
    const Index part_pitch = round_up(split_rows, tile_.rows) * row_pitch;

    Launch merge{
        .program = slang_program("kernels/conv/vulkan/merge", operands_.dtype),
        .arguments = {bias_pointer(shape), operands_.y,
                      is_split() ? Argument{reserve(plan, parts_ * part_pitch * 4)} : null_pointer},
        .grid = folded_grid(ceil_div(split_rows * shape.groups * ceil_div(filters, 4), 128), device)};
    push_words(merge, {whole_tiles_, first_split_row, parts_, row_pitch, group_pitch, part_pitch});
    push_geometry(merge, operands_, space_);

    product.arguments.insert(product.arguments.begin(), merge.arguments.begin(), merge.arguments.end());
    product.arguments.insert(product.arguments.begin(), {operands_.x, weights});
    product.grid = folded_grid(whole_tiles_ + (tiles() - whole_tiles_) * parts_, device);
    plan.steps.emplace_back(std::move(product));
    plan.note = fmt::format("tile {}x{}", tile_.rows, tile_.filters);
    plan.variants = {plan.note, space_.halo_taps() > 1 ? "halo" : "gather",
                     !is_split()        ? "whole reduction"
                     : whole_tiles_ > 0 ? "split tail"
                                        : "split reduction"};
    if (space_.halo_taps() > 1)
        plan.note += fmt::format(", halo of {}x{} taps", space_.halo_height, space_.halo_width);
    if (!is_split()) return;
    plan.steps.emplace_back(std::move(merge));
    plan.note += fmt::format(", {}reduction in {} parts", whole_tiles_ > 0 ? "last tiles' " : "", parts_);
}

}  // namespace nnbench::conv::vulkan
