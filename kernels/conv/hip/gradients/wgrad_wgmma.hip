// wgrad on Hopper's tensor cores, for 16-bit tensors with channels last.
//
// The reduction runs over pixels, so both factors are taken as they lie, a pixel to a row. A consumer keeps
// 64 rows of filters x PANELS panels of channels in registers (wgrad_tile.hiph). A workgroup takes a share of
// a tile's steps (wgrad_shares.hiph), and stores its sums (wgrad_store.hiph). The tensor cores bound it with
// a halo, and the L2 cache without.
#include "kernels/common/dependent_launch.hiph"
#include "kernels/conv/hip/gradients/wgrad_shares.hiph"
#include "kernels/conv/hip/gradients/wgrad_store.hiph"

/// A stage is the boxes of dy, and then those of x.
constexpr int stage_bytes = ceil_div(Tile::dy_bytes + Tile::x_bytes, swizzle_period) * swizzle_period;

constexpr PipelineShape pipeline{STAGES, CONSUMERS, 0, 0};
using StageRing = Ring<pipeline>;

struct StageProducts {
    using Sums = PanelSums[1];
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
            [&](int, int slice) { return (b + slice * 2 * Tile::x_line_bytes).descriptor(); }, add,
            on_previous_done);
    }
};

extern "C" __global__ void __launch_bounds__(THREADS, 1)
    wgrad_wgmma(const __grid_constant__ TensorMap x, const __grid_constant__ TensorMap dy,
                const __grid_constant__ Target target) {
    const uint32_t stages = shared_address(swizzle_aligned_shared());
    StageRing ring{stages + STAGES * stage_bytes};
    launch_dependents();
    split_roles(
        ring,
        [&] {
            prefetch_tensormap(x);
            prefetch_tensormap(dy);
#if STORE_BUFFERS > 0
            prefetch_tensormap(target);
#endif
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
#if STORE_BUFFERS > 0
                // This is the workgroup's only share, so the stages are free once all have read them.
                ring.meet_consumers();
                store_part(target, share.tile, warp, share.part, sums[0], stages);
#else
                store_part(target, share.tile, warp, share.part, sums[0]);
#pragma unroll 1
                for (int part = share.part + 1; share.leaves_zeros && part < PARTS; ++part)
                    store_part(target, share.tile, warp, part, {});
#endif
            });
        });
}
