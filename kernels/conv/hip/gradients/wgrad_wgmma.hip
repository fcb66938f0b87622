// wgrad on Hopper's tensor cores, for 16-bit tensors with channels last.
//
// The reduction runs over pixels, so both factors are taken as they lie, a pixel to a row. A consumer keeps
// 64 filters x PANELS panels in registers; a panel is ROW_BYTES of channels at one tap. A step is 8 x LINES
// pixels. With HALO they are a box, and one copy brings the inputs under it for a whole plane of the filter:
// consumers are its rows, and panels are the same memory a tap further on. Otherwise consumers are blocks of
// filters, and each panel is an im2col copy. The workgroups get equal shares of all the tiles' steps
// (stream-K), and leave partial sums. The tensor cores bound it with a halo, and the L2 cache without.
#include "kernels/common/dependent_launch.hiph"
#include "kernels/common/matrix/pipeline.hiph"
#include "kernels/conv/hip/shape.hiph"

constexpr int panel_channels = ROW_BYTES / sizeof(T);
constexpr int step_pixels = 8 * LINES;
constexpr Index chunks = ceil_div(group_channels, panel_channels);
constexpr int tile_filters = HALO ? 64 : 64 * CONSUMERS;
constexpr Index filter_tiles = ceil_div(group_filters, tile_filters);
constexpr Index panel_tiles = HALO ? Depth::filter * chunks : ceil_div(taps * chunks, PANELS);
constexpr Index boxes_high = ceil_div(Height::out, LINES);
constexpr Index boxes_wide = ceil_div(Width::out, 8);
constexpr Index steps = HALO ? samples * Depth::out * boxes_high * boxes_wide : ceil_div(pixels, step_pixels);
constexpr int64_t all_steps = int64_t{groups} * panel_tiles * filter_tiles * steps;

// A stage is the boxes of dy, and then those of x.
constexpr int dy_box_bytes = step_pixels * 128;
constexpr int dy_bytes = tile_filters / 64 * dy_box_bytes;
constexpr int line_bytes = (HALO ? 8 + (Width::filter - 1) * Width::dilation : 8) * ROW_BYTES;
constexpr int panel_bytes = HALO ? Width::dilation * ROW_BYTES : LINES * line_bytes;
constexpr int x_bytes =
    HALO ? (LINES + (Height::filter - 1) * Height::dilation) * line_bytes : PANELS * panel_bytes;
constexpr int stage_bytes = ceil_div(dy_bytes + x_bytes, swizzle_period) * swizzle_period;

constexpr PipelineShape pipeline{STAGES, CONSUMERS, 0, 0};
using StageRing = Ring<pipeline>;

/// Taps are numbered as in w.
struct Panel {
    Index tap, channel;
};

struct Tile {
    Index group, first_filter, panel_tile;

    DEVICE static Tile numbered(Index number) {
        return {number / (filter_tiles * panel_tiles), number % filter_tiles * tile_filters,
                number / filter_tiles % panel_tiles};
    }

    /// Its tap may lie past the last.
    DEVICE Panel panel(int consumer, int number) const {
        if (HALO) {
            return {(panel_tile / chunks * Height::filter + consumer) * Width::filter + number,
                    panel_tile % chunks * panel_channels};
        }
        const Index counted = panel_tile * PANELS + number;
        return {counted / chunks, counted % chunks * panel_channels};
    }
};

/// Calls `work(tile, steps, part)` for each tile that this workgroup has a share of.
DEVICE void for_each_share(const auto& work) {
    const int64_t end = (blockIdx.x + int64_t{1}) * all_steps / WORKGROUPS;
    for (int64_t at = blockIdx.x * all_steps / WORKGROUPS; at < end;) {
        const int64_t tile_start = at / steps * steps;
        const int64_t next = min(end, tile_start + steps);
        const int first_workgroup = ((tile_start + 1) * WORKGROUPS - 1) / all_steps;
        work(Tile::numbered(at / steps), Range{int(at - tile_start), int(next - tile_start)},
             int(blockIdx.x) - first_workgroup);
        at = next;
    }
}

DEVICE void load_step(const TensorMap& x, const TensorMap& dy, Tile tile, Index step, uint32_t stage,
                      Mbarrier filled) {
    const Index filter = tile.group * PADDED_FILTERS + tile.first_filter;
    filled.arrive_expect_tx(dy_bytes + x_bytes);
    if constexpr (HALO) {
        Position box = Position::of(step, Depth::out, boxes_high, boxes_wide);
        box.h *= LINES;
        box.w *= 8;
        const Panel panel = tile.panel(0, 0);
        const Position corner = box.input(Position::of_tap(panel.tap));
        tma_load(stage, dy, filled, filter, box.w, box.h, box.d, box.n);
        tma_load(stage + dy_bytes, x, filled, tile.group * group_channels + panel.channel, corner.w, corner.h,
                 corner.d, corner.n);
    } else {
        const Index pixel = step * step_pixels;
        const Position corner = Position::of_pixel(pixel).input();
#pragma unroll
        for (int block = 0; block < CONSUMERS; ++block)
            tma_load(stage + block * dy_box_bytes, dy, filled, filter + 64 * block, pixel);
#pragma unroll
        for (int number = 0; number < PANELS; ++number) {
            const Panel panel = tile.panel(0, number);
            const Position tap = Position::of_tap(min(panel.tap, taps - 1));
            const Index channel = tile.group * group_channels + panel.channel;
            const uint32_t to = stage + dy_bytes + number * panel_bytes;
            if constexpr (IS_POINTWISE) {
                tma_load(to, x, filled, channel, pixel);
            } else if constexpr (HAS_DEPTH) {
                tma_load_im2col(to, x, filled, channel, corner.w, corner.h, corner.d, corner.n,
                                tap.w * Width::dilation, tap.h * Height::dilation, tap.d * Depth::dilation);
            } else {
                tma_load_im2col(to, x, filled, channel, corner.w, corner.h, corner.n, tap.w * Width::dilation,
                                tap.h * Height::dilation);
            }
        }
    }
}

struct StageProducts {
    using Sums = float[1][PANELS * panel_channels / 2];
    static constexpr bool is_async = true;

    uint32_t stages;

    DEVICE void multiply(Sums& sums, const StageRing& ring, int /*step*/, int consumer, bool add,
                         const auto& on_previous_done) const {
        const uint32_t stage = stages + ring.stage * stage_bytes;
        const auto gradients =
            SharedMatrix<128, 1024, dy_box_bytes>::at(stage + (HALO ? 0 : consumer * dy_box_bytes));
        const auto inputs = SharedMatrix<ROW_BYTES, line_bytes, panel_bytes>::at(
            stage + dy_bytes + (HALO ? consumer * Height::dilation * line_bytes : 0));
        multiply_slices<LINES / 2>(
            Factors<T, Major::mn, Major::mn>{}, sums,
            [&](int, int slice) { return (gradients + slice * 16 * 128).descriptor(); },
            [&](int slice) { return (inputs + slice * 2 * line_bytes).descriptor(); }, add, on_previous_done);
    }
};

/// A warp's 16 filters of one part, which lies as a packed w does. `pair(index)` gives two of the sums.
DEVICE void store_part(float* partial, Tile tile, int warp, int64_t part, const auto& pair) {
    const int lane = threadIdx.x % 32;
    const Index filter = tile.first_filter + (HALO ? warp % 4 : warp) * 16 + lane / 4;
    float* row = partial + (part * filters + tile.group * group_filters + filter) * reduction + lane % 4 * 2;
#pragma unroll
    for (int column = 0; column < PANELS * panel_channels; column += 8) {
        const Panel panel = tile.panel(warp / 4, column / panel_channels);
        const Index channel = panel.channel + column % panel_channels;
        if (panel.tap >= taps || channel >= group_channels) continue;
#pragma unroll
        for (int lower = 0; lower < 2; ++lower) {
            if (filter + 8 * lower < group_filters)
                store_packed(row + (8 * lower * reduction + panel.tap * group_channels + channel),
                             pair(column / 2 + 2 * lower));
        }
    }
}

extern "C" __global__ void __launch_bounds__(THREADS, 1)
    wgrad_wgmma(const __grid_constant__ TensorMap x, const __grid_constant__ TensorMap dy,
                float* __restrict__ partial) {
    const uint32_t stages = shared_address(swizzle_aligned_shared());
    StageRing ring{stages + STAGES * stage_bytes};
    launch_dependents();
    split_roles(
        ring,
        [&] {
            prefetch_tensormap(x);
            prefetch_tensormap(dy);
        },
        [&](int warp) {
            if (warp != 0 || !elect_sync()) return;
            wait_for_previous_launch();
            for_each_share([&](Tile tile, Range range, int) {
#pragma unroll 1
                for (int step = range.first; step < range.end; ++step, ring.advance()) {
                    ring.wait_until_empty();
                    load_step(x, dy, tile, step, stages + ring.stage * stage_bytes, ring.filled());
                }
            });
        },
        [&](int warp) {
            StageProducts::Sums sums = {};
            for_each_share([&](Tile tile, Range range, int part) {
                multiply_steps(sums, StageProducts{stages}, ring, range, warp / 4, true, [] {});
                store_part(partial, tile, warp, part,
                           [&](int index) { return Packed<float, 2>::of(sums[0] + index); });
            // A tile may have fewer parts than others.
#pragma unroll 1
                while (range.end == steps && ++part < PARTS)
                    store_part(partial, tile, warp, part, [](int) { return Packed<float, 2>{}; });
            });
        });
}
