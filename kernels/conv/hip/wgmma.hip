// Implicit GEMM on Hopper's tensor cores, for inputs and weights with channels last.
//
// Workgroups are persistent. One thread feeds a ring of STAGES steps in shared memory with tensor copies,
// whose zeros for what is out of range are the padding. CONSUMERS warpgroups each keep BLOCKS x 64 pixels x
// COLUMNS filters in registers. RESIDENT weights are loaded once and stay. The tensor cores bound wide tiles;
// under 64 columns, reading the inputs from shared memory does.
#include "kernels/conv/hip/wgmma_store.hiph"

constexpr int chunk_channels = ROW_BYTES / sizeof(T);
constexpr int chunks = ceil_div(group_channels, chunk_channels);
constexpr int steps = taps / Tile::step_taps * chunks;
constexpr int step_weight_bytes = Tile::step_taps * weight_parts * matrix_bytes;
constexpr int column_tiles = ceil_div(group_filters, COLUMNS);
constexpr Index work_items = Tile::count * SPLITS * groups * column_tiles;

/// Byte offsets in shared memory, from a multiple of the swizzle's period.
namespace layout {
constexpr int period = 1024;
constexpr int input_pitch = ceil_div(Tile::bytes, period) * period;
constexpr int weights = STAGES * input_pitch;
constexpr int scratch = weights + (RESIDENT ? steps : STAGES) * step_weight_bytes;
constexpr int barriers = scratch + (sizeof(Output) == 2 ? CONSUMERS * 4 * SCRATCH_BYTES : 0);
constexpr int barrier_count = 2 * STAGES + CONSUMERS;
static_assert(period + barriers + 8 * barrier_count <= SHARED_BYTES);
}  // namespace layout

/// One role's place in the ring.
struct Ring {
    uint32_t base;
    int stage = 0;
    uint32_t parity = 0;

    DEVICE Barrier barrier(int index) const { return {base + layout::barriers + 8 * index}; }
    DEVICE Barrier filled() const { return barrier(stage); }
    DEVICE Barrier emptied() const { return barrier(STAGES + stage); }
    /// With resident weights: the first consumer may start once they are loaded, and each other one when the
    /// consumer before it is a step ahead. They then store their tiles at different times.
    DEVICE Barrier may_start(int consumer) const { return barrier(2 * STAGES + consumer); }

    DEVICE uint32_t inputs() const { return base + stage * layout::input_pitch; }
    DEVICE uint32_t weights(int step) const {
        return base + layout::weights + (RESIDENT ? step : stage) * step_weight_bytes;
    }

    DEVICE void advance() {
        if (++stage == STAGES) {
            stage = 0;
            parity ^= 1;
        }
    }
};

/// One split's share of the steps that read more than padding. It is never empty.
DEVICE Range steps_of(const Tile& tile, int split) {
    constexpr int tap_steps = steps / Tile::Outer::filter;
    const Range useful = tile.outer_taps();
    const int end = max(useful.end * tap_steps, SPLITS);
    const int first = min(useful.first * tap_steps, end - SPLITS);
    const auto boundary = [&](int index) {
        return first + (end - first) / SPLITS * index + min(index, (end - first) % SPLITS);
    };
    return {boundary(split), boundary(split + 1)};
}

/// Items that run together share their inputs, and differ in their filters.
struct Work {
    Tile tile;
    Columns columns;
    int first_channel;
    int split;
    Range steps;

    DEVICE static Work numbered(Index item) {
        const auto [number, split, group, column_tile] = Position::of(item, SPLITS, groups, column_tiles);
        const Tile tile = Tile::numbered(number);
        const Index column = column_tile * COLUMNS;
        return {tile,
                {group * group_filters + column, static_cast<int>(group_filters - column)},
                static_cast<int>(group * group_channels),
                static_cast<int>(split),
                steps_of(tile, split)};
    }
};

DEVICE void load_weights(uint32_t to, const TensorMap& w, Barrier barrier, int step, int first_filter) {
#pragma unroll 1
    for (int matrix = 0; matrix < Tile::step_taps * weight_parts; ++matrix) {
        load_box(to + matrix * matrix_bytes, w, barrier, step % chunks * chunk_channels,
                 step / chunks * Tile::step_taps + matrix / weight_parts,
                 matrix % weight_parts * filters + first_filter);
    }
}

DEVICE void produce(Ring ring, const TensorMap& x, const TensorMap& w) {
    bool lacks_weights = RESIDENT;
    for (Index item = blockIdx.x; item < work_items; item += gridDim.x) {
        const Work work = Work::numbered(item);
#pragma unroll 1
        for (int step = work.steps.first; step < work.steps.end; ++step) {
            ring.emptied().wait(ring.parity ^ 1);
            ring.filled().arrive_and_expect(Tile::bytes + (RESIDENT ? 0 : step_weight_bytes));
            work.tile.load(ring.inputs(), x, ring.filled(),
                           work.first_channel + step % chunks * chunk_channels,
                           step / chunks * Tile::step_taps);
            if (!RESIDENT)
                load_weights(ring.weights(step), w, ring.filled(), step, work.columns.first_filter);
            ring.advance();
            if (lacks_weights) {
                lacks_weights = false;
                ring.may_start(0).arrive_and_expect(steps * step_weight_bytes);
#pragma unroll 1
                for (int each = 0; each < steps; ++each)
                    load_weights(ring.weights(each), w, ring.may_start(0), each, 0);
            }
        }
    }
}

DEVICE void consume(Ring ring, int consumer, const T* bias, Output* y, char* scratch) {
    const bool leads_warp = threadIdx.x % 32 == 0;
    const int first_block = consumer * BLOCKS;
    bool holds_next_back = RESIDENT && consumer + 1 < CONSUMERS && threadIdx.x % warpgroup_size == 0;
    if (RESIDENT) {
        ring.may_start(0).wait(0);
        ring.may_start(consumer).wait(0);
    }

    BlockSums sums[BLOCKS] = {};
    for (Index item = blockIdx.x; item < work_items; item += gridDim.x) {
        const Work work = Work::numbered(item);
        Barrier previous = ring.emptied();
        // Otherwise the first product overwrites the sums.
        if (has_bias || splits_floats) start_sums(sums, bias, work.columns, work.split == 0);
#pragma unroll
        for (auto& block_sums : sums) pin(block_sums);
#pragma unroll 1
        for (int step = work.steps.first; step < work.steps.end; ++step) {
            ring.filled().wait(ring.parity);
            if constexpr (splits_floats) {
                multiply_split<T>(sums, ring.inputs(), ring.weights(step), first_block);
                if (leads_warp) ring.emptied().arrive();
            } else {
                const bool follows = step > work.steps.first;
                multiply_shared(sums, ring.inputs(), ring.weights(step), first_block, follows || has_bias,
                                [&] {
                                    if (follows && leads_warp) previous.arrive();
                                });
                previous = ring.emptied();
            }
            ring.advance();
            if (holds_next_back) ring.may_start(consumer + 1).arrive();
            holds_next_back = false;
        }
        if constexpr (!splits_floats) {
            wgmma_wait_group<0>();
            if (leads_warp) previous.arrive();
        }

        Output* split_y = y + static_cast<int64_t>(work.split) * pixels * filters;

        const int group = threadIdx.x / 32 % 4 * 2;
#pragma unroll
        for (int block = 0; block < BLOCKS; ++block) {
            pin(sums[block]);
            const RowGroup rows[2] = {work.tile.rows(first_block + block, group),
                                      work.tile.rows(first_block + block, group + 1)};
            if constexpr (stores_vectors) {
                store_vectors(split_y, sums[block], rows, work.columns, scratch);
            } else {
                store_elements(split_y, sums[block], rows, work.columns);
            }
        }
    }
}

extern "C" __global__ void __launch_bounds__(THREADS, 1)
    wgmma(const __grid_constant__ TensorMap x, const __grid_constant__ TensorMap w,
          const T* __restrict__ bias, Output* __restrict__ y) {
    char* shared = dynamic_shared<char>();
    shared += -shared_address(shared) % layout::period;
    const Ring ring{shared_address(shared)};
    if (threadIdx.x == 32) {
        prefetch_map(x);
        prefetch_map(w);
    }
    if (threadIdx.x < layout::barrier_count) {
        const bool counts_warps = threadIdx.x >= STAGES && threadIdx.x < 2 * STAGES;
        ring.barrier(threadIdx.x).initialize(counts_warps ? CONSUMERS * 4 : 1);
        fence_async_shared();
    }
    __syncthreads();

    // The shuffle tells the compiler that the role is the same in the whole warp.
    const int warp = shuffle(static_cast<int>(threadIdx.x / 32), 0);
    if (warp < 4) {
        if constexpr (CONSUMERS > 1) shrink_registers<PRODUCER_REGISTERS>();
        if (warp == 0 && elect_one()) produce(ring, x, w);
    } else {
        if constexpr (CONSUMERS > 1) grow_registers<CONSUMER_REGISTERS>();
        consume(ring, warp / 4 - 1, bias, y, shared + layout::scratch + (warp - 4) * SCRATCH_BYTES);
    }
}
