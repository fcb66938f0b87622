// The input and output transforms of unfused Winograd, one tile of one channel a thread, in registers. The
// transformed tensors are floats, [tile][point][channel]. Memory bounds both.
#include "kernels/conv/hip/winograd.hiph"

struct Item {
    Index tile;
    Index channel;
};

/// With channels first, a wave takes 8 channels of a few tiles, so that both tensors see whole sectors.
DEVICE Item thread_item(Index channel_count) {
    const Index thread = thread_number();
    if (channels_last) return {thread / channel_count, thread % channel_count};
    const auto [tiles_before, channels_before, tile, channel] =
        Position::of(thread, ceil_div(channel_count, BLOCK_CHANNELS), BLOCK_TILES, BLOCK_CHANNELS);
    return {tiles_before * BLOCK_TILES + tile, channels_before * BLOCK_CHANNELS + channel};
}

#if INPUTS

extern "C" __global__ void __launch_bounds__(THREADS)
    winograd_tiles(const T* __restrict__ x, float* __restrict__ v) {
    const auto [tile, channel] = thread_item(channels);
    if (tile >= samples * Depth::in * tiles_high * tiles_wide || channel >= channels) return;
    const Position at = tile_corner(tile, Depth::in);
    T inputs[points];
    load_tile(x, {at.n, at.d, Height::input(at.h), Width::input(at.w)}, channel, true, inputs);
    float transformed[points];
    transform_tile(inputs, transformed);
    float* first = v + static_cast<int64_t>(tile) * points * channels + channel;
#pragma unroll
    for (int point = 0; point < points; ++point) first[int64_t{point} * channels] = transformed[point];
}

#else

extern "C" __global__ void __launch_bounds__(THREADS)
    winograd_tiles(const float* __restrict__ m, const T* __restrict__ bias, T* __restrict__ y) {
    const auto [tile, filter] = thread_item(filters);
    if (tile >= samples * Depth::out * tiles_high * tiles_wide || filter >= filters) return;
    const float* first = m + static_cast<int64_t>(tile) * points * filters + filter;
    float sums[points];
#pragma unroll
    for (int point = 0; point < points; ++point) sums[point] = first[int64_t{point} * filters];
    store_tile(y, tile_corner(tile, Depth::out), filter, bias_of(bias, filter), sums);
}

#endif
