// Transforms the filters, one 3x3 plane a thread, into floats. They are cut into blocks of BLOCK_FILTERS
// filters of a group and BLOCK_CHANNELS channels, padded with zeros:
// [group][filter block][depth tap][channel block][point][channel][filter].
// With POINTS_FIRST they are the weights of a convolution with a group for each point instead:
// [point][filter][depth tap][channel], and with SPLIT their high TF32 parts and then their low ones.
#include "kernels/common/dependent_launch.hiph"
#include "kernels/common/tf32.hiph"
#include "kernels/conv/hip/winograd.hiph"

constexpr Index filter_blocks = ceil_div(group_filters, BLOCK_FILTERS);
constexpr Index channel_blocks = ceil_div(group_channels, BLOCK_CHANNELS);
constexpr Index block_size = BLOCK_FILTERS * BLOCK_CHANNELS;
constexpr Index planes = groups * filter_blocks * Depth::filter * channel_blocks * block_size;

extern "C" __global__ void __launch_bounds__(THREADS)
    winograd_filters(const T* __restrict__ w, float* __restrict__ u) {
    launch_dependents();
    const Index plane = thread_number();
    if (plane >= planes) return;
    const Index block = plane / block_size;
    const auto [group, filter_block, depth_tap, channel_block] =
        Position::of(block, filter_blocks, Depth::filter, channel_blocks);
    const Index filter = filter_block * BLOCK_FILTERS + plane % BLOCK_FILTERS;
    const Index channel = channel_block * BLOCK_CHANNELS + plane / BLOCK_FILTERS % BLOCK_CHANNELS;

    float weights[9] = {};
    if (filter < group_filters && channel < group_channels) {
#pragma unroll
        for (int tap = 0; tap < 9; ++tap) {
            weights[tap] = float(w[w_offset(group * group_filters + filter, depth_tap * 9 + tap, channel)]);
        }
    }
    float transformed[points];
    transform_square<3, tile_inputs, transform_filter>(weights, transformed);
#pragma unroll
    for (int point = 0; point < points; ++point) {
        float* to = u + (POINTS_FIRST ? int64_t{point} * planes + plane
                                      : (int64_t{block} * points + point) * block_size + plane % block_size);
        const float high = SPLIT ? nearest_tf32(transformed[point]) : transformed[point];
        *to = high;
        if (SPLIT) to[int64_t{points} * planes] = transformed[point] - high;
    }
}
