// Fused Winograd F(2x2, 3x3) in f32 arithmetic. A workgroup takes 32 tiles and 64 filters through all 16
// points; a thread keeps 8 tiles x 16 filters of one point in registers. Each step transforms 8 channels of
// the tiles into shared memory, beside that block of the transformed filters, while the next is fetched into
// registers. At the end the points meet in shared memory and are transformed back. The FMA rate bounds it.
#include "kernels/conv/hip/register_tile.hiph"
#include "kernels/conv/hip/winograd.hiph"

constexpr int block_tiles = BLOCK_TILES;
constexpr int tile_pitch = block_tiles + 4;
constexpr Index tiles = samples * Depth::out * tiles_high * tiles_wide;
constexpr Index filter_blocks = ceil_div(group_filters, BLOCK_FILTERS);
constexpr Index channel_blocks = ceil_div(group_channels, BLOCK_CHANNELS);
constexpr Index steps = Depth::filter * channel_blocks;
constexpr int step_weights = points * BLOCK_CHANNELS * BLOCK_FILTERS;
constexpr int round_filters = 16;
static_assert(THREADS == 256 && block_tiles == 32 && BLOCK_FILTERS == 64 && BLOCK_CHANNELS == 8);

struct Step {
    float weights[step_weights];
    float inputs[points][BLOCK_CHANNELS][tile_pitch];
};

using Sums = float[points][block_tiles][round_filters + 4];
static_assert(sizeof(Step) == STEP_BYTES && sizeof(Sums) <= STEP_BYTES);

extern "C" __global__ void __launch_bounds__(THREADS)
    winograd_fused(const T* __restrict__ x, const float* __restrict__ u, const T* __restrict__ bias,
                   T* __restrict__ y) {
    const int thread = threadIdx.x;
    const auto workgroup = static_cast<Index>(folded_workgroup());
    const Index filter_block = workgroup % (filter_blocks * groups);
    const Index group = filter_block / filter_blocks;
    const Index first_tile = workgroup / (filter_blocks * groups) * block_tiles;
    if (first_tile >= tiles) return;

    // Tiles past the end repeat the last one, and are not stored.
    const int own_tile = channels_last ? thread / BLOCK_CHANNELS : thread % block_tiles;
    const int own_channel = channels_last ? thread % BLOCK_CHANNELS : thread / block_tiles;
    const Position output = tile_corner(min(first_tile + own_tile, tiles - 1), Depth::out);

    constexpr int weight_vectors = step_weights / 4 / THREADS;
    T next_inputs[points];
    Packed<float, 4> next_weights[weight_vectors];
    const auto fetch = [&](Index step) {
        const Position corner = output.input({0, step / channel_blocks, 0, 0});
        const Index channel = step % channel_blocks * BLOCK_CHANNELS + own_channel;
        const bool wanted = channel < group_channels && Depth::holds(corner.d);
        load_tile(x, corner, group * group_channels + channel, wanted, next_inputs);
        const float* weights =
            u + static_cast<int64_t>(filter_block * steps + step) * step_weights + thread * 4;
#pragma unroll
        for (int i = 0; i < weight_vectors; ++i) next_weights[i] = load_packed<4>(weights + i * THREADS * 4);
    };

    const int point = thread / 16;
    const int row = thread / 4 % 4 * 4;
    const int column = thread % 4 * 4;
    RegisterTile<8, 16, 16, 16> products;
    fetch(0);
#pragma unroll 1
    for (Index step = 0; step < steps; ++step) {
        Step& shared = dynamic_shared<Step>()[step % BUFFERS];
        float transformed[points];
        transform_tile(next_inputs, transformed);
        if (BUFFERS == 1) __syncthreads();
#pragma unroll
        for (int p = 0; p < points; ++p) shared.inputs[p][own_channel][own_tile] = transformed[p];
#pragma unroll
        for (int i = 0; i < weight_vectors; ++i) {
            store_packed(shared.weights + (i * THREADS + thread) * 4, next_weights[i]);
        }
        __syncthreads();
        if (step + 1 < steps) fetch(step + 1);
#pragma unroll
        for (int channel = 0; channel < BLOCK_CHANNELS; ++channel) {
            products.add(shared.inputs[point][channel] + row,
                         shared.weights + (point * BLOCK_CHANNELS + channel) * BLOCK_FILTERS + column);
        }
    }

    Sums& shared = *dynamic_shared<Sums>();
#pragma unroll
    for (int round = 0; round < BLOCK_FILTERS / round_filters; ++round) {
        __syncthreads();
#pragma unroll
        for (int i = 0; i < 8; ++i) {
            store_packed(&shared[point][row + i / 4 * 16 + i % 4][column],
                         Packed<float, 4>::of(&products.sums[i][round * 4]));
        }
        __syncthreads();
#pragma unroll 1
        for (int item = thread; item < block_tiles * round_filters; item += THREADS) {
            const int tile = channels_last ? item / round_filters : item % block_tiles;
            const int in_round = channels_last ? item % round_filters : item / block_tiles;
            const Index in_group =
                filter_block % filter_blocks * BLOCK_FILTERS + round * round_filters + in_round;
            if (first_tile + tile >= tiles || in_group >= group_filters) continue;
            const Index filter = group * group_filters + in_group;
            float sums[points];
#pragma unroll
            for (int p = 0; p < points; ++p) sums[p] = shared[p][tile][in_round];
            store_tile(y, tile_corner(first_tile + tile, Depth::out), filter, bias_of(bias, filter), sums);
        }
    }
}
