// Implicit GEMM on Hopper's tensor cores.
//
// Workgroups are persistent. A producer feeds a ring of STAGES steps in shared memory: with tensor copies
// (wgmma_copy.hiph), or through registers (wgmma_gather.hiph). CONSUMERS warpgroups each keep BLOCKS x 64
// pixels x COLUMNS filters in registers, and hand them to an epilogue (wgmma_store.hiph). RESIDENT weights
// are loaded once and stay. The tensor cores bound wide tiles; under 64 columns, reading the inputs from
// shared memory does.
#include "kernels/conv/hip/wgmma_epilogue.hiph"
#include "kernels/conv/hip/wgmma_gather.hiph"

constexpr int producer_warps = THREADS / 32 - 4 * CONSUMERS;

/// Adds the products of an item's steps to the sums, or with `overwrites` replaces them.
DEVICE void main_loop(BlockSums (&sums)[BLOCKS], Ring& ring, Range range, int first_block, bool overwrites,
                      const auto& after_step) {
    const bool leads_warp = threadIdx.x % 32 == 0;
    Mbarrier previous = ring.emptied();
#pragma unroll
    for (auto& block_sums : sums) fence_operand(block_sums);
#pragma unroll 1
    for (int step = range.first; step < range.end; ++step) {
        ring.filled().wait(ring.parity);
        if constexpr (splits_floats) {
            multiply_split<T>(sums, ring.inputs(), ring.weights(step), first_block);
            if (leads_warp) ring.emptied().arrive();
        } else {
            const bool follows = step > range.first;
            multiply_shared(sums, ring.inputs(), ring.weights(step), first_block, follows || !overwrites,
                            [&] {
                                if (follows && leads_warp) previous.arrive();
                            });
            previous = ring.emptied();
        }
        ring.advance();
        after_step();
    }
    if constexpr (!splits_floats) {
        wgmma_wait_group<0>();
        if (leads_warp) previous.arrive();
    }
#pragma unroll
    for (auto& block_sums : sums) fence_operand(block_sums);
}

DEVICE void consume(Ring ring, int consumer, const T* bias, auto&& epilogue) {
    constexpr bool overwrites = !has_bias && !splits_floats;
    bool holds_next_back = RESIDENT && consumer + 1 < CONSUMERS && threadIdx.x % warpgroup_size == 0;
    if (RESIDENT && consumer > 0) ring.may_start(consumer).wait(0);

    BlockSums sums[BLOCKS] = {};
    for (Index item = blockIdx.x; item < work_items; item += gridDim.x) {
        const Work work = Work::numbered(item);
        if (!overwrites) start_sums(sums, bias, work.columns, work.split == 0);
        main_loop(sums, ring, work.steps, consumer * BLOCKS, overwrites, [&] {
            if (holds_next_back) ring.may_start(consumer + 1).arrive();
            holds_next_back = false;
        });
#pragma unroll
        for (int block = 0; block < BLOCKS; ++block)
            epilogue.store(sums[block], work, consumer * BLOCKS + block);
    }
    epilogue.finish();
}

/// Stands for a tensor map that the configuration does not use.
using NoMap = int32_t;
DEVICE void prefetch_tensormap(NoMap) {}

extern "C" __global__ void __launch_bounds__(THREADS, 1)
    wgmma(const __grid_constant__ X_MAP x_map, const __grid_constant__ W_MAP w_map,
          const __grid_constant__ Y_MAP y_map, const T* __restrict__ x, const T* __restrict__ w,
          const T* __restrict__ bias, Output* __restrict__ y) {
    char* shared = dynamic_shared<char>();
    shared += -shared_address(shared) % layout::period;
    const Ring ring{shared_address(shared)};
    // The shuffle tells the compiler that the role is the same in the whole warp.
    const int warp = shuffle(static_cast<int>(threadIdx.x / 32), 0);
    // Start-up is much of a small layer's time, so three warps share it.
    if (warp == 0 && elect_sync()) {
        prefetch_tensormap(x_map);
        prefetch_tensormap(w_map);
    }
    if (warp == 1 && elect_sync())
        ring.initialize_filled(GATHER_TEAMS > 0 ? team_warps + !GATHERS_WEIGHTS : 1);
    if (warp == 2 && elect_sync()) ring.initialize_others();
    if (SPLITS > 1) launch_dependents();
    __syncthreads();

    if (warp < producer_warps) {
        if constexpr (CONSUMER_REGISTERS > PRODUCER_REGISTERS) setmaxnreg_dec<PRODUCER_REGISTERS>();
#if GATHER_TEAMS > 0
        produce_by_gathers(ring, warp, x, w_map);
#else
        if (warp == 0 && elect_sync()) produce_by_copies(ring, x_map, w_map);
#endif
    } else {
        if constexpr (CONSUMER_REGISTERS > PRODUCER_REGISTERS) setmaxnreg_inc<CONSUMER_REGISTERS>();
        if (warp == producer_warps && elect_sync()) prefetch_tensormap(y_map);
#if GATHERS_WEIGHTS
        gather_weights(ring, threadIdx.x - 32 * producer_warps, w);
#endif
        char* scratch = shared + layout::scratch + (warp - producer_warps) * SCRATCH_BYTES;
        consume(ring, (warp - producer_warps) / 4, bias, Epilogue<Y_MAP>{y, y_map, scratch});
    }
}
