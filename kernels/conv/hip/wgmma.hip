// Implicit GEMM on Hopper's tensor cores.
//
// It runs on kernels/common/matrix/pipeline.hiph. The producer feeds STAGES stages: with tensor copies
// (wgmma_copy.hiph), or through registers (wgmma_gather.hiph). CONSUMERS warpgroups each keep BLOCKS x 64
// pixels x COLUMNS filters in registers, and hand them to an epilogue (wgmma_store.hiph). RESIDENT weights
// are loaded once and stay. The tensor cores bound wide tiles; under 64 columns, reading the inputs from
// shared memory does.
#define WIDEST_WGMMA COLUMNS
#include "kernels/conv/hip/wgmma_epilogue.hiph"
#include "kernels/conv/hip/wgmma_gather.hiph"

struct Loader {
    using Sums = BlockSums[BLOCKS];
    static constexpr bool is_async = !splits_floats;

    const X_MAP& x_map;
    const W_MAP& w_map;
    const T* x;
    const T* w;

    DEVICE void prefetch() const {
        prefetch_tensormap(x_map);
        prefetch_tensormap(w_map);
    }

    DEVICE void produce(ConvRing ring, int warp) const {
#if GATHER_TEAMS > 0
        produce_by_gathers(ring, warp, x, w_map);
#else
        if (warp != 0 || !elect_sync()) return;
        if (FOLLOWS_PACK) wait_for_previous_launch();
        produce_by_copies<Work>(ring, [&](const Work& work, int step, const ConvRing& at) {
            copy_step(at, x_map, w_map, work, step);
        });
#endif
    }

    DEVICE void prepare(const ConvRing& ring, uint32_t thread) const {
#if GATHERS_WEIGHTS
        gather_weights(ring, thread, w);
#endif
    }

    DEVICE void multiply(Sums& sums, const ConvRing& ring, int step, int consumer, bool add,
                         const auto& on_previous_done) const {
        if constexpr (splits_floats) {
            multiply_split<T>(sums, inputs_of(ring), weights_of(ring, step), consumer * BLOCKS);
        } else {
            multiply_shared(sums, inputs_of(ring), weights_of(ring, step), step / chunks % lattices,
                            consumer * BLOCKS, add, on_previous_done);
        }
    }
};

extern "C" __global__ void __launch_bounds__(THREADS, 1)
    wgmma(const __grid_constant__ X_MAP x_map, const __grid_constant__ W_MAP w_map,
          const __grid_constant__ Y_MAP y_map, const T* __restrict__ x, const T* __restrict__ w,
          const T* __restrict__ bias, Output* __restrict__ y) {
    char* shared = swizzle_aligned_shared();
    if (SPLITS > 1) launch_dependents();
    run_pipeline<Work>(ConvRing{shared_address(shared) + layout::barriers}, Loader{x_map, w_map, x, w},
                       Epilogue<Y_MAP>{y, y_map, bias, shared + layout::scratch});
}
