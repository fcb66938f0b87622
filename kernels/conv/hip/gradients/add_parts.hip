// Adds up the PARTS f32 sums of each element of dw, in a fixed order, and undoes the packing that they have:
// the shape is that of the gather in pack.hip, with dw as its x. WAYS threads share the parts of LANES sums.
// Memory bounds it, or with few sums its latency.
#include "kernels/common/dependent_launch.hiph"
#include "kernels/conv/hip/shape.hiph"

constexpr int64_t count = int64_t{pixels} * PADDED;
constexpr int across = THREADS / WAYS;

extern "C" __global__ void __launch_bounds__(THREADS) add_parts(const float* partial, T* __restrict__ dw) {
    const int64_t first = (folded_workgroup() * across + threadIdx.x % across) * LANES;
    const int way = threadIdx.x / across;
    wait_for_previous_launch();
    float sums[LANES] = {};
#pragma unroll 8
    for (int64_t part = way; part < PARTS && first < count; part += WAYS) {
        const auto values = load_packed<LANES>(partial + part * count + first);
#pragma unroll
        for (int lane = 0; lane < LANES; ++lane) sums[lane] += values[lane];
    }
    if constexpr (WAYS > 1) {
        __shared__ float shared[LANES][THREADS];
#pragma unroll
        for (int lane = 0; lane < LANES; ++lane) shared[lane][threadIdx.x] = sums[lane];
        __syncthreads();
#pragma unroll 4
        for (int other = 1; way == 0 && other < WAYS; ++other) {
#pragma unroll
            for (int lane = 0; lane < LANES; ++lane) sums[lane] += shared[lane][other * across + threadIdx.x];
        }
    }
    if (way > 0 || first >= count) return;

    if constexpr (channels_last && taps == 1 && in_positions == 1 && PADDED == channels) {
        store_floats(dw + first, sums);
    } else {
#pragma unroll
        for (int lane = 0; lane < LANES; ++lane) {
            const Index term = first % PADDED + lane;
            const Position at = Position::of_pixel(first / PADDED).input(Position::of_tap(term / channels));
            if (term < reduction && at.is_inside()) dw[x_offset(at, term % channels)] = T(sums[lane]);
        }
    }
}
