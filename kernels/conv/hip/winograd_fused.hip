// Fused Winograd F(2x2, 3x3) or F(4x4, 3x3) in f32 arithmetic. A workgroup takes 32 tiles and a block of
// filters through all points, in registers. Each step transforms some channels of the tiles into shared
// memory, beside that block of the transformed filters, while the next is fetched into registers. At the end
// the points meet in shared memory and are transformed back.
#include "kernels/conv/hip/winograd_products.hiph"

constexpr Index tiles = samples * Depth::out * tiles_high * tiles_wide;
constexpr Index filter_blocks = ceil_div(group_filters, BLOCK_FILTERS);
constexpr Index channel_blocks = ceil_div(group_channels, BLOCK_CHANNELS);
constexpr Index steps = Depth::filter * channel_blocks;
constexpr int loaders = block_tiles * BLOCK_CHANNELS;
constexpr int round_tiles = Products::round_tiles;
constexpr int round_filters = Products::round_filters;
static_assert(loaders <= THREADS && BUFFERS * sizeof(Step) <= SHARED_BYTES &&
              sizeof(Products::Round) <= SHARED_BYTES);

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
    const bool is_loader = loaders == THREADS || thread < loaders;
    const int own_place = channels_last ? thread / BLOCK_CHANNELS : thread % block_tiles;
    const int own_channel = channels_last ? thread % BLOCK_CHANNELS : thread / block_tiles;
    const Position output =
        tile_corner(min(first_tile + Products::tile_at(own_place), tiles - 1), Depth::out);

    constexpr int weight_vectors = ceil_div(step_weights, 4 * THREADS);
    const auto has_vector = [&](int i) {
        return (i + 1) * THREADS * 4 <= step_weights || (i * THREADS + thread) * 4 < step_weights;
    };
    T next_inputs[points];
    Packed<float, 4> next_weights[weight_vectors];
    const auto fetch = [&](Index step) {
        const Position corner = output.input({0, step / channel_blocks, 0, 0});
        const Index channel = step % channel_blocks * BLOCK_CHANNELS + own_channel;
        const bool wanted = is_loader && channel < group_channels && Depth::holds(corner.d);
        load_tile(x, corner, group * group_channels + channel, wanted, next_inputs);
        const float* weights =
            u + static_cast<int64_t>(filter_block * steps + step) * step_weights + thread * 4;
#pragma unroll
        for (int i = 0; i < weight_vectors; ++i) {
            if (has_vector(i)) next_weights[i] = load_packed<4>(weights + i * THREADS * 4);
        }
    };

    Products products;
    fetch(0);
#pragma unroll 1
    for (Index step = 0; step < steps; ++step) {
        Step& shared = dynamic_shared<Step>()[step % BUFFERS];
        float transformed[points];
        transform_tile(next_inputs, transformed);
        if (BUFFERS == 1) __syncthreads();
        if (is_loader) {
#pragma unroll
            for (int p = 0; p < points; ++p) shared.inputs[p][own_channel][own_place] = transformed[p];
        }
#pragma unroll
        for (int i = 0; i < weight_vectors; ++i) {
            if (has_vector(i)) store_packed(shared.weights + (i * THREADS + thread) * 4, next_weights[i]);
        }
        __syncthreads();
        if (step + 1 < steps) fetch(step + 1);
#pragma unroll
        for (int channel = 0; channel < BLOCK_CHANNELS; ++channel) products.add(shared, channel);
    }

    Products::Round& shared = *dynamic_shared<Products::Round>();
#pragma unroll
    for (int round = 0; round < block_tiles * BLOCK_FILTERS / (round_tiles * round_filters); ++round) {
        __syncthreads();
        products.hand_over(round, shared);
        __syncthreads();
#pragma unroll 1
        for (int item = thread; item < round_tiles * round_filters; item += THREADS) {
            const int row = channels_last ? item / round_filters : item % round_tiles;
            const int column = channels_last ? item % round_filters : item / round_tiles;
            const Index tile = first_tile + round * round_tiles % block_tiles + row;
            const Index in_group =
                filter_block % filter_blocks * BLOCK_FILTERS + round * round_filters % BLOCK_FILTERS + column;
            if (tile >= tiles || in_group >= group_filters) continue;
            const Index filter = group * group_filters + in_group;
            float sums[points];
#pragma unroll
            for (int p = 0; p < points; ++p) sums[p] = shared[p][row][column];
            store_tile(y, tile_corner(tile, Depth::out), filter, bias_of(bias, filter), sums);
        }
    }
}
