// The tensor maps and macros of a launch of wgmma.hip.

#include <algorithm>
#include <ranges>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "kernels/conv/hip/gradients/phases.hpp"
#include "kernels/conv/hip/tensor_maps.hpp"
#include "kernels/conv/hip/wgmma_tiling.hpp"

namespace nnbench::conv_hip {
namespace {

TensorMap input_map(const Job& job, const WgmmaTiling& tiling) {
    if (tiling.feed == Feed::im2col) return im2col_map(job, tiling.row_bytes, tiling.pixels());
    const ConvShape& shape = job.shape;
    const auto& [depth, height, width] = shape.axes;
    TensorMap map =
        dense_map(job.x, job.dtype, {shape.c, width.in, height.in, depth.in, shape.n}, tiling.row_bytes);
    map.steps = {1, width.stride, height.stride, depth.stride, 1};
    map.box.insert(map.box.end(), {tiling.halo(shape, 2) * width.stride,
                                   tiling.halo(shape, 1) * height.stride, tiling.box[0] * depth.stride, 1});
    return map;
}

TensorMap weight_map(const PackedJob& packed, const WgmmaTiling& tiling) {
    const Job& job = packed.job;
    if (job.has_transposed_weights) {
        const Index taps = (job.strided_dgrad ? job.strided_dgrad->shape : job.shape).taps();
        TensorMap map =
            dense_map(job.w, job.dtype, {job.shape.filters_per_group(), taps, packed.weight_channels()},
                      tiling.weight_row_bytes(packed));
        map.box.insert(map.box.end(), {1, tiling.row_bytes / size_of(job.dtype)});
        return map;
    }
    const Index rows = job.shape.k * (job.splits_floats() ? 2 : 1);
    TensorMap map =
        dense_map(job.w, job.dtype, {job.shape.channels_per_group() / packed.joined, job.shape.taps(), rows},
                  tiling.weight_row_bytes(packed));
    map.box.insert(map.box.end(), {1, tiling.columns});
    return map;
}

/// A box is a warp's 16 pixels.
TensorMap output_map(const Job& job, const WgmmaTiling& tiling) {
    const auto& [depth, height, width] = job.shape.axes;
    const bool is_halo = tiling.feed == Feed::halo;
    const auto sizes = is_halo ? std::vector{job.shape.k, width.out, height.out, depth.out, job.shape.n}
                               : std::vector<Index>{job.shape.k, job.pixels(), 1, 1, tiling.splits};
    TensorMap map = dense_map(job.y, tiling.output_dtype(job), sizes, tiling.store_bytes);
    const Index wide = is_halo && tiling.block_width == 8 ? 8 : 16;
    map.box.insert(map.box.end(), {wide, 16 / wide, 1, 1});
    return map;
}

/// With channels first, a box is a block's 64 pixels, which lie in one line.
TensorMap planes_map(const PackedJob& packed, const WgmmaTiling& tiling) {
    const Job& job = packed.job;
    const Index line = tiling.feed == Feed::halo ? job.shape.axes[2].out : packed.y_positions;
    TensorMap map =
        dense_map(job.y, job.dtype,
                  {line, packed.y_positions / line, job.shape.k, job.pixels() / packed.y_positions, 1},
                  tiling.store_bytes);
    map.box.insert(map.box.end(), {1, tiling.plane_filters(), 1, 1});
    return map;
}

std::string_view name_of(Store store) {
    constexpr std::array names{"elements", "vectors", "rows", "tensor", "planes", "lines"};
    return names.at(std::to_underlying(store));
}

Macros macros_of(const PackedJob& packed, const WgmmaTiling& tiling) {
    return {
        {"HALO", tiling.feed == Feed::halo},
        {"HAS_DEPTH", has_depth(packed.job.shape)},
        {"IS_POINTWISE", is_pointwise(packed.job.shape)},
        {"CONSUMERS", tiling.consumers},
        {"BLOCKS", tiling.blocks},
        {"COLUMNS", tiling.columns},
        {"JOINED", packed.joined},
        {"ROW_BYTES", tiling.row_bytes},
        {"W_ROW_BYTES", tiling.weight_row_bytes(packed)},
        {"TRANSPOSED_WEIGHTS", packed.job.has_transposed_weights},
        {"TILE_D", tiling.box[0]},
        {"TILE_H", tiling.box[1]},
        {"TILE_W", tiling.box[2]},
        {"BLOCK_WIDTH", tiling.block_width},
        {"SPLITS", tiling.splits},
        {"SPLITS_FLOATS", packed.job.splits_floats()},
        {"ROUNDS_TO_TF32", packed.job.precision == Precision::tf32},
        {"FOLLOWS_PACK", tiling.packs_x(packed) || tiling.packs_w(packed) || packed.job.has_split_weights},
        {"GROUP_BY_GROUP", tiling.goes_group_by_group(packed.job)},
        {"RUN", tiling.run},
        {"STAGES", tiling.stages},
        {"RESIDENT", tiling.resident},
        {"GATHER_TEAMS", tiling.gather_teams},
        {"GATHERS_WEIGHTS", tiling.gathers_weights},
        {"X_UNIT_BYTES", tiling.x_share.unit_bytes},
        {"X_BATCH", tiling.x_share.batch},
        {"W_UNIT_BYTES", tiling.w_share.unit_bytes},
        {"W_BATCH", tiling.w_share.batch},
        {"SHARED_BYTES", tiling.shared_bytes},
        {"SCRATCH_BYTES", tiling.scratch_bytes},
        {"STORE_BYTES", tiling.store_bytes},
        {"CONSUMER_REGISTERS", tiling.consumer_registers},
        {"PRODUCER_REGISTERS", tiling.producer_registers},
        {"Y_POSITIONS", packed.y_positions}};
}

}  // namespace

bool can_feed(const ConvShape& shape, Feed feed) {
    constexpr Index coordinate_limit = Index{1} << 30;
    if (std::max({shape.n, shape.c, 2 * shape.k, shape.reduction()}) >= coordinate_limit) return false;
    const Index plane_taps = shape.axes[1].filter * shape.axes[2].filter;
    // A halo gains only where taps share a lattice.
    const bool taps_overlap =
        shape.axes[1].filter > shape.axes[1].stride || shape.axes[2].filter > shape.axes[2].stride;
    if (feed == Feed::halo && (!taps_overlap || plane_taps > 25)) return false;
    const Index corner_limit = has_depth(shape) ? 16 : 128;
    return std::ranges::all_of(shape.axes, [&](const ConvAxis& axis) {
        if (axis.pad + axis.in + axis.pad_end >= coordinate_limit) return false;
        if (feed == Feed::halo) return axis.stride == 1 || (axis.stride <= 8 && axis.dilation == 1);
        const auto is_corner = [&](Index corner) { return corner >= -corner_limit && corner < corner_limit; };
        return axis.stride <= 8 && is_corner(-axis.pad) && is_corner(upper_corner(axis)) &&
               (axis.filter - 1) * axis.dilation < 2 * corner_limit;
    });
}

Launch wgmma_launch(const PackedJob& packed, const WgmmaTiling& tiling, const DeviceInfo& device) {
    const Job& job = packed.job;
    Launch launch = conv_launch("wgmma", job, macros_of(packed, tiling), {}, tiling.workgroups, device,
                                128 * tiling.warpgroups());
    launch.dynamic_shared_bytes = tiling.shared_bytes;
    auto& defines = launch.program.defines;
    defines["STORE"] = fmt::format("Store::{}", name_of(tiling.store));
    if (tiling.gathers())
        packed.x.define_gather(launch.program, "X_GATHER", job.dtype, tiling.x_share.load_pixels);
    if (tiling.gathers_weights) packed.w.define_gather(launch.program, "W_GATHER", job.dtype, 1);
    if (job.strided_dgrad) {
        define_phases(launch.program, *job.strided_dgrad);
        const std::vector<Place> places = places_of(*job.strided_dgrad);
        defines["PHASE_ORDER"] =
            fmt::to_string(fmt::join(places | std::views::transform(&Place::number), ","));
        if (!fits_32_bits(job.strided_dgrad->shape)) defines["INDEX"] = "int64_t";
    }

    const auto pass_map = [&](const char* type, bool is_used, TensorMap map, bool holds_factors) {
        defines[type] = is_used ? "TensorMap" : "NoMap";
        map.rounds_to_tf32 = holds_factors && job.precision == Precision::tf32;
        launch.arguments.push_back(is_used ? Argument(std::move(map)) : Argument(std::int32_t{0}));
    };
    pass_map("X_MAP", !tiling.gathers(), input_map(job, tiling), true);
    pass_map("W_MAP", !tiling.gathers_weights, weight_map(packed, tiling), true);
    pass_map("Y_MAP", tiling.store == Store::tensor || tiling.store == Store::planes,
             tiling.store == Store::planes ? planes_map(packed, tiling) : output_map(job, tiling), false);
    launch.arguments.insert(launch.arguments.end(), {job.x, job.w, job.bias_argument(), job.y});
    return launch;
}

}  // namespace nnbench::conv_hip
