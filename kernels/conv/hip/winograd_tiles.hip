// The input and output transforms of unfused Winograd, one tile of one channel a thread, in registers. The
// transformed tensors are floats, [tile][point][channel]. Memory bounds both. Both go from the last tile
// to the first. Where the products between them go tile by tile, and not group by group, each launch then
// starts on what is still in the cache.
#include "kernels/common/dependent_launch.hiph"
#include "kernels/conv/hip/winograd.hiph"

struct Item {
    Index tile;
    Index channel;
};

/// With channels first, a wave takes 8 channels of a few tiles, so that both tensors see whole sectors.
/// A thread with nothing to do gets a negative tile, or a channel past the last.
DEVICE Item thread_item(Index planes, Index channel_count) {
    const Index thread = thread_number();
    const Index last_tile = samples * planes * tiles_high * tiles_wide - 1;
    if (channels_last) return {last_tile - thread / channel_count, thread % channel_count};
    const auto [tiles_before, channels_before, tile, channel] =
        Position::of(thread, ceil_div(channel_count, BLOCK_CHANNELS), BLOCK_TILES, BLOCK_CHANNELS);
    return {last_tile - (tiles_before * BLOCK_TILES + tile), channels_before * BLOCK_CHANNELS + channel};
}

#if INPUTS

extern "C" __global__ void __launch_bounds__(THREADS)
    winograd_tiles(const T* __restrict__ x, float* __restrict__ v) {
    launch_dependents();
    // The filters' transform runs beside this one, and the products wait only for this one.
    if (thread_number() == 0) wait_for_previous_launch();
    const auto [tile, channel] = thread_item(Depth::in, channels);
    if (tile < 0 || channel >= channels) return;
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
    const auto [tile, filter] = thread_item(Depth::out, filters);
    if (tile < 0 || filter >= filters) return;
    const float* first = m + static_cast<int64_t>(tile) * points * filters + filter;
    float sums[points];
#pragma unroll
    for (int point = 0; point < points; ++point) sums[point] = first[int64_t{point} * filters];
    store_tile(y, tile_corner(tile, Depth::out), filter, bias_of(bias, filter), sums);
}

#endif
