// Any convolution, by its definition. A thread sums one pixel for FILTERS filters of a group in registers,
// and neighbouring threads take neighbouring pixels, so a wave reads the same weights. Loads from the cache
// bound it.
#include "kernels/conv/hip/shape.hiph"

extern "C" __global__ void __launch_bounds__(THREADS)
    direct(const T* __restrict__ x, const T* __restrict__ w, const T* __restrict__ bias, T* __restrict__ y) {
    const Index pixel = thread_number() % pixels;
    const Index filter = thread_number() / pixels * FILTERS;
    if (filter >= filters) return;
    const Position output = Position::of_pixel(pixel);
    const Index first_channel = filter / group_filters * group_channels;

    float sums[FILTERS] = {};
#pragma unroll 1
    for (Index tap = 0; tap < taps; ++tap) {
        const Position input = output.input(Position::of_tap(tap));
        if (!input.is_inside()) continue;
#pragma unroll 2
        for (Index channel = 0; channel < group_channels; ++channel) {
            const float value = float(x[x_offset(input, first_channel + channel)]);
#pragma unroll
            for (int f = 0; f < FILTERS; ++f) {
                sums[f] = fmaf(value, float(w[w_offset(filter + f, tap, channel)]), sums[f]);
            }
        }
    }
#pragma unroll
    for (int f = 0; f < FILTERS; ++f) y[y_offset(pixel, filter + f)] = T(sums[f] + bias_of(bias, filter + f));
}
