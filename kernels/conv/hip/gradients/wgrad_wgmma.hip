// wgrad on Hopper's tensor cores, for 16-bit tensors with channels last.
//
// The reduction runs over pixels, so both factors are taken as they lie, a pixel to a row. A consumer keeps
// 64 rows of filters x PANELS panels of channels in registers (wgrad_tile.hiph). A workgroup takes a share of
// a tile's steps (wgrad_shares.hiph), and leaves partial sums. The tensor cores bound it with a halo, and the
// L2 cache without.
#include "kernels/common/dependent_launch.hiph"
#include "kernels/conv/hip/gradients/wgrad_shares.hiph"

/// A stage is the boxes of dy, and then those of x.
constexpr int stage_bytes = ceil_div(Tile::dy_bytes + Tile::x_bytes, swizzle_period) * swizzle_period;

constexpr PipelineShape pipeline{STAGES, CONSUMERS, 0, 0};
using StageRing = Ring<pipeline>;

struct StageProducts {
    using Sums = float[1][PANELS * panel_channels / 2];
    static constexpr bool is_async = true;

    // Those of the first stage.
    Tile::Gradients gradients;
    Tile::Inputs inputs;

    DEVICE void multiply(Sums& sums, const StageRing& ring, int /*step*/, int /*consumer*/, bool add,
                         const auto& on_previous_done) const {
        const auto a = gradients + ring.stage * stage_bytes;
        const auto b = inputs + ring.stage * stage_bytes;
        multiply_slices<LINES / 2>(
            Factors<T, Major::mn, Major::mn>{}, sums,
            [&](int, int slice) { return (a + slice * 16 * DY_ROW_BYTES).descriptor(); },
            [&](int slice) { return (b + slice * 2 * Tile::x_line_bytes).descriptor(); }, add,
            on_previous_done);
    }
};

// The program's groups are each MERGED of the case's, which have OWN_FILTERS and OWN_CHANNELS. Only the
// blocks on the diagonal of their sums belong to dw.
constexpr Index own_reduction = taps * OWN_CHANNELS;

/// A warp's 16 filters of one part, which lies as a packed w does. `sum(index)` is one of the thread's sums.
DEVICE void store_part(float* partial, Tile tile, int warp, int64_t part, const auto& sum) {
    constexpr int width = OWN_CHANNELS % 2 == 0 ? 2 : 1;
    const int lane = threadIdx.x % 32;
    const FilterRows rows = tile.rows(warp);
#pragma unroll
    for (int lower = 0; lower < 2; ++lower) {
        const Index filter = rows.first_filter + 8 * lower + lane / 4;
        if (!rows.exist || filter >= group_filters) continue;
        const Index lead = lane % 4 * 2 - (MERGED > 1 ? filter / OWN_FILTERS * OWN_CHANNELS : 0);
        float* row = partial + ((part * filters + tile.group * group_filters + filter) * own_reduction +
                                rows.first_tap * OWN_CHANNELS + lead);
#pragma unroll
        for (int index = 0; index < PANELS * panel_channels / 4; index += width) {
            const int column = index / 2 * 8 + index % 2;
            const Panel panel = tile.panel(column / panel_channels);
            const Index channel = panel.channel + column % panel_channels;
            const Index own_channel = MERGED > 1 ? channel + lead : channel;
            if (panel.tap >= taps || own_channel < 0 || own_channel >= OWN_CHANNELS) continue;
            float values[width];
#pragma unroll
            for (int next = 0; next < width; ++next)
                values[next] = sum(index / 2 * 4 + 2 * lower + index % 2 + next);
            store_floats(row + (panel.tap * OWN_CHANNELS + channel), values);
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
            for_each_share([&](const Share& share) {
#pragma unroll 1
                for (int done = 0; done < share.steps; ++done, ring.advance()) {
                    ring.wait_until_empty();
                    ring.filled().arrive_expect_tx(Tile::dy_bytes + Tile::x_bytes);
                    share.tile.load(stages + ring.stage * stage_bytes, x, dy, ring.filled(),
                                    share.first_step + done * share.step_pitch);
                }
            });
        },
        [&](int warp) {
            const StageProducts products{Tile::gradients(stages, warp / 4),
                                         Tile::Inputs::at(stages + Tile::dy_bytes)};
            StageProducts::Sums sums = {};
            for_each_share([&](const Share& share) {
                multiply_steps(sums, products, ring, {0, share.steps}, warp / 4, true, [] {});
                store_part(partial, share.tile, warp, share.part, [&](int index) { return sums[0][index]; });
#pragma unroll 1
                for (int part = share.part + 1; share.leaves_zeros && part < PARTS; ++part)
                    store_part(partial, share.tile, warp, part, [](int) { return 0.0F; });
            });
        });
}
