// Depthwise convolution and small groups on tensor cores, with channels last.
//
// A warp owns a slice of FILTER_OCTETS x 8 filters. It keeps their weights in registers as a block-diagonal
// matrix over the WINDOW_OCTETS x 8 channels that they read, so several groups share each product. A
// workgroup stays with one block of SLICES slices, and takes one box of outputs after another through a ring
// of STAGES. A product's 16 rows are columns of the box, each ROWS outputs high: an input row is read once,
// and serves every output row under the filter. Bound by memory, or with long filters by the matrix units.
#include "kernels/conv/hip/grouped_weights.hiph"

constexpr Index blocks = ceil_div(filters, block_filters);

/// A row of the box has COLUMN_PITCH columns, of which BOX_W are real.
constexpr int columns = BOX_N * BOX_D * (BOX_H / ROWS) * COLUMN_PITCH;

/// The top output of a column. One that is not real repeats its neighbour.
DEVICE Position top_of(int column) {
    const Position at = Position::of(min(column, columns - 1), BOX_D, BOX_H / ROWS, COLUMN_PITCH);
    return {at.n, at.d, at.h * ROWS, min(at.w, Index{BOX_W - 1})};
}

using Sums = float[ROWS][FILTER_OCTETS][4];

/// `top` is the address of the first input of this lane's column.
DEVICE void multiply(Sums& sums, const Slice& slice, uint32_t top) {
    using Strip = Span<Height, ROWS>;
#pragma unroll
    for (int index = 0; index < ROWS * FILTER_OCTETS * 4; ++index) {
        sums[index / 4 / FILTER_OCTETS][index / 4 % FILTER_OCTETS][index % 4] =
            slice.biases[index / 4 % FILTER_OCTETS][index % 2];
    }
#pragma unroll
    for (int step = 0; step < steps; ++step) {
        // A missing second piece has zero weights, and still needs finite inputs.
        const bool second = threadIdx.x % wave_size >= 16 && 2 * step + 1 < pieces;
        const uint32_t first_row =
            top + (second ? Piece::of(2 * step + 1).offset() : Piece::of(2 * step).offset());
#pragma unroll
        for (int row = FIRST_ROW; row < Strip::inputs; ++row) {
            if (row >= FIRST_ROW + STAGED_ROWS || !Strip::is_read(row)) continue;
            uint32_t inputs[4];
            ldmatrix(inputs, first_row + (row - FIRST_ROW) * StagedInputs::row_bytes);
#pragma unroll
            for (int output = 0; output < ROWS; ++output) {
                const int tap_h = Strip::tap(row, output);
                if (tap_h < 0) continue;
#pragma unroll
                for (int column = 0; column < FILTER_OCTETS; ++column) {
                    mma_16x8x16<T>(sums[output][column], inputs, slice.weights[tap_h][2 * step][column],
                                   slice.weights[tap_h][2 * step + 1][column]);
                }
            }
        }
    }
}

/// `to` is at the slice's first filter.
DEVICE void stage_sums(T* to, const Sums& sums, int first_column) {
#pragma unroll
    for (int half_tile = 0; half_tile < 2; ++half_tile) {
        const int column = first_column + half_tile * 8 + threadIdx.x % wave_size / 4;
        if (column >= columns || column % COLUMN_PITCH >= BOX_W) continue;
        T* top = to + StagedOutputs::offset(top_of(column)) + threadIdx.x % 4 * 2;
#pragma unroll
        for (int index = 0; index < ROWS * FILTER_OCTETS; ++index) {
            const int row = index / FILTER_OCTETS;
            store_packed(top + StagedOutputs::offset({0, 0, row, 0}) + index % FILTER_OCTETS * octet,
                         Packed<T, 2>::of(sums[row][index % FILTER_OCTETS] + 2 * half_tile));
        }
    }
}

extern "C" __global__ void __launch_bounds__(THREADS, RESIDENT)
    grouped(const T* __restrict__ x, const T* __restrict__ w, const T* __restrict__ bias, T* __restrict__ y) {
    const Index worker = folded_workgroup() / blocks;
    if (worker >= WORKERS) return;
    const Index block_filter = folded_workgroup() % blocks * block_filters;
    const Index block_octet = first_octet_of(block_filter);
    const int warp = threadIdx.x / wave_size;
    const int in_block = warp % SLICES * FILTER_OCTETS * octet;
    // A slice past the last filter has zero weights, and reads the block's first channels.
    const bool is_real = filters % block_filters == 0 || block_filter + in_block < filters;
    const int window = is_real ? (first_octet_of(block_filter + in_block) - block_octet) * 16 : 0;

    const uint32_t ring = shared_address(dynamic_shared<char>());
    // It holds the weights first, and then each box's outputs.
    T* scratch = reinterpret_cast<T*>(dynamic_shared<char>() + STAGES * StagedInputs::bytes);
    const auto load_box = [&](int stage, Index box) {
        if (box < boxes)
            StagedInputs::load(ring + stage * StagedInputs::bytes, x, corner_of(box), block_octet * octet);
        cp_async_commit_group();
    };

    stage_weights(shared_address(scratch), w, block_filter);
    cp_async_commit_group();
    Slice slice;
    slice.load_biases(bias, block_filter + in_block);
#pragma unroll 1
    for (int stage = 0; stage < STAGES; ++stage) load_box(stage, worker + stage * WORKERS);
    cp_async_wait_group<STAGES>();
    __syncthreads();
    slice.load_weights(reinterpret_cast<const uint16_t*>(scratch) + in_block * reduction,
                       block_filter + in_block);

    int stage = 0;
#pragma unroll 1
    for (Index box = worker; box < boxes; box += WORKERS) {
        cp_async_wait_group<STAGES - 1>();
        __syncthreads();
#pragma unroll 1
        for (int first = warp / SLICES * 16; first < columns; first += warps / SLICES * 16) {
            Sums sums;
            multiply(sums, slice,
                     ring + stage * StagedInputs::bytes + window +
                         StagedInputs::offset(top_of(first + threadIdx.x % 16)));
            stage_sums(scratch + in_block, sums, first);
        }
        __syncthreads();
        load_box(stage, WORKERS * STAGES < boxes ? box + STAGES * WORKERS : boxes);
        StagedOutputs::store(y, scratch, corner_of(box), block_filter);
        stage = stage + 1 == STAGES ? 0 : stage + 1;
    }
}
