// Chooses a configuration of planar.hip, whose comments explain the words.

#include <algorithm>
#include <optional>
#include <ranges>

#include <fmt/format.h>

#include "kernels/common/hopper.hpp"
#include "kernels/conv/hip/packing.hpp"
#include "kernels/conv/hip/plans.hpp"
#include "kernels/conv/hip/tensor_maps.hpp"

namespace nnbench::conv_hip {
namespace {

/// Of the sums of three taps that fit in registers.
constexpr Index longest_line = 128;

/// Pointwise axes that lie end to end become one line.
ConvShape with_long_lines(ConvShape shape) {
    ConvAxis& width = shape.axes[2];
    for (int axis = 1; axis >= 0 && is_pointwise(width) && is_pointwise(shape.axes[axis]); --axis) {
        width = pointwise_axis(width.in * shape.axes[axis].in);
        shape.axes[axis] = {};
    }
    return shape;
}

const char* why_not_planar(const ConvShape& shape) {
    const auto& [depth, height, width] = shape.axes;
    const ConvAxis centred{.in = width.in, .out = width.in, .filter = 3, .pad = 1, .pad_end = 1};
    if (shape.layout != Layout::first || shape.groups > 1) return "needs channels first, and one group";
    if (height.stride > 1 || width.in % 8 != 0)
        return "needs lines that are multiples of 16 bytes, at stride 1";
    if (!is_pointwise(width) && (width != centred || width.in > longest_line))
        return "needs a filter 1 wide, or 3 wide and padded by 1 on lines of up to 128 pixels";
    const Index most = std::max({shape.n, shape.k, shape.reduction(), depth.pad + depth.in + depth.pad_end,
                                 height.pad + height.in + height.pad_end, width.in});
    constexpr Index limit = Index{1} << 30;
    if (most >= limit || (height.pad + height.in + height.pad_end) * width.in >= limit)
        return "the sizes are past what a tensor map can describe";
    return nullptr;
}

struct PlanarTiling {
    Index tile_filters = 0;
    Index run_pixels = 0;
    Index chunk_channels = 0;
    bool resident = false;
    Index stages = 0;

    [[nodiscard]] Index items(const ConvShape& shape) const {
        const Index runs =
            shape.n * shape.axes[0].out * ceil_div(shape.axes[1].out * shape.axes[2].out, run_pixels);
        return ceil_div(runs, 128 / tile_filters) * ceil_div(shape.k, tile_filters);
    }

    [[nodiscard]] Index shared_bytes(const ConvShape& shape) const {
        // For aligning the stages, for the epilogue, and for the barriers.
        constexpr Index spare = 1024 + 8 * 16 * 128 + 256;
        const Index weights =
            resident ? shape.taps() * ceil_div(shape.c, chunk_channels) : stages * shape.axes[2].filter;
        return spare + (stages * 128 / tile_filters * round_up(run_pixels, 64) + weights * tile_filters) *
                           chunk_channels * 2;
    }
};

/// The longest runs that fit, unless shorter ones leave less of a plane or of the device empty.
Index choose_run(PlanarTiling tiling, const ConvShape& shape, const DeviceInfo& device) {
    constexpr Index fixed_cost = 48;  // As many columns take as long as a tile's weights and epilogue.
    const ConvAxis& width = shape.axes[2];
    const Index unit = width.filter == 1 ? 64 : width.in;
    const Index most_units = (width.filter == 1 ? 256 : longest_line) / unit;
    return unit * std::ranges::min(std::views::iota(Index{1}, most_units + 1), {}, [&](Index units) {
               tiling.run_pixels = units * unit;
               return ceil_div(tiling.items(shape), device.compute_units) *
                      (round_up(tiling.run_pixels, 16) + fixed_cost);
           });
}

std::optional<PlanarTiling> planar_tiling(const ConvShape& shape, const DeviceInfo& device) {
    PlanarTiling tiling{.tile_filters = shape.k > 64 ? 128 : 64};
    tiling.run_pixels = choose_run(tiling, shape, device);
    const bool may_stay = shape.k <= tiling.tile_filters && tiling.items(shape) > device.compute_units;
    for (const Index chunk : {64, 32, 16}) {
        if (chunk > 16 && 10 * round_up(shape.c, chunk / 2) < 9 * round_up(shape.c, chunk)) continue;
        tiling.chunk_channels = chunk;
        for (const bool resident : {may_stay, false}) {
            tiling.resident = resident;
            for (tiling.stages = 8; tiling.stages >= 3; --tiling.stages) {
                if (tiling.shared_bytes(shape) <= device.shared_memory_bytes) return tiling;
            }
        }
    }
    return std::nullopt;
}

}  // namespace

Planned plan_planar(Job job, const DeviceInfo& device) {
    if (!is_hopper(device)) return unsupported(not_hopper);
    if (size_of(job.dtype) != 2) return unsupported("its tensor cores transpose only 16-bit factors");
    const ConvShape& shape = job.shape = with_long_lines(job.shape);
    if (const char* reason = why_not_planar(shape)) return unsupported(reason);
    const auto tiling = planar_tiling(shape, device);
    if (!tiling) return unsupported("its stages do not fit in shared memory");

    const auto& [depth, height, width] = shape.axes;
    Plan plan{.note = fmt::format("{} filters on runs of {} pixels, {} stages of {} channels{}",
                                  tiling->tile_filters, tiling->run_pixels, tiling->stages,
                                  tiling->chunk_channels, tiling->resident ? ", resident weights" : ""),
              .variants = {fmt::format("{} filters, {} wide", tiling->tile_filters, width.filter),
                           tiling->resident ? "resident weights" : "streamed weights"}};
    const Pack weights = weight_pack(shape, job.dtype);
    if (weights.is_needed) job.w = append_pack(plan, weights, job.dtype, job.w, device);
    TensorMap w = dense_map(job.w, job.dtype, {weights.padded_channels, shape.taps(), shape.k},
                            2 * tiling->chunk_channels);
    w.box.insert(w.box.end(), {1, tiling->tile_filters});
    TensorMap x = dense_map(job.x, job.dtype, {height.in * width.in, depth.in, shape.c, shape.n}, 128);
    x.box.insert(x.box.end(), {1, tiling->chunk_channels, 1});

    const Macros macros{{"TILE_FILTERS", tiling->tile_filters},
                        {"RUN_PIXELS", tiling->run_pixels},
                        {"CHUNK_CHANNELS", tiling->chunk_channels},
                        {"RESIDENT", tiling->resident},
                        {"STAGES", tiling->stages},
                        {"SHARED_BYTES", tiling->shared_bytes(shape)}};
    Launch launch = conv_launch("planar", job, macros, {x, w, job.bias_argument(), job.y},
                                std::min<Index>(tiling->items(shape), device.compute_units), device, 3 * 128);
    launch.dynamic_shared_bytes = tiling->shared_bytes(shape);
    launch.overlaps_previous = weights.is_needed;
    plan.steps.emplace_back(std::move(launch));
    return plan;
}

}  // namespace nnbench::conv_hip
