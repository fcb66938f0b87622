// A pointwise layer so small that its time is latency, as in a squeeze-and-excitation block. LANES lanes
// share the reduction of TILE pixels x TILE filters, so that all loads are in flight at once, and then add up
// across lanes. It needs no shared memory, no barrier and no tensor map.
#include "kernels/conv/hip/shape.hiph"

constexpr Index vectors = channels / VECTOR;
constexpr Index filter_tiles = ceil_div(filters, TILE);
constexpr int rounds = ceil_div(vectors, LANES);

extern "C" __global__ void __launch_bounds__(THREADS)
    skinny(const T* __restrict__ x, const T* __restrict__ w, const T* __restrict__ bias, T* __restrict__ y) {
    const Index lane = thread_number() % LANES;
    const Index first_filter = thread_number() / LANES % filter_tiles * TILE;
    const Index first_pixel = thread_number() / LANES / filter_tiles * TILE;

    // Every lane must reach the shuffles, so a tile that hangs over repeats the last pixel or filter.
    float biases[TILE];
    Packed<T, VECTOR> inputs[rounds][TILE];
    Packed<T, VECTOR> weights[rounds][TILE];
#pragma unroll
    for (int own = 0; own < TILE; ++own) {
        const Index pixel = min(first_pixel + own, pixels - 1);
        const Index filter = min(first_filter + own, filters - 1);
        biases[own] = bias_of(bias, filter);
#pragma unroll
        for (int round = 0; round < rounds; ++round) {
            const Index channel = (round * LANES + lane) * VECTOR;
            inputs[round][own] = load_or_zero<VECTOR>(x, pixel * channels + channel, channel < channels);
            weights[round][own] = load_or_zero<VECTOR>(w, filter * channels + channel, channel < channels);
        }
    }
#pragma unroll
    for (int output = 0; output < TILE * TILE; ++output) {
        const int row = output / TILE;
        const int column = output % TILE;
        float sum = 0;
#pragma unroll
        for (int term = 0; term < rounds * VECTOR; ++term)
            sum += inputs[term / VECTOR][row][term % VECTOR] * weights[term / VECTOR][column][term % VECTOR];
        sum = wave_sum<LANES>(sum) + biases[column];
        if (lane == output % LANES && first_pixel + row < pixels && first_filter + column < filters)
            y[(first_pixel + row) * filters + first_filter + column] = T(sum);
    }
}
