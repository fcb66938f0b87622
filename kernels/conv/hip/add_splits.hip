// Adds the f32 partial sums of a split reduction, in a fixed order. Each split is laid out as y is.
#include "kernels/common/dependent_launch.hiph"
#include "kernels/conv/hip/shape.hiph"

constexpr Index count = pixels * filters;

extern "C" __global__ void __launch_bounds__(THREADS) add_splits(const float* partial, T* __restrict__ y) {
    const Index first = thread_number() * LANES;
    if (first >= count) return;
    wait_for_previous_launch();
    float sums[LANES] = {};
#pragma unroll 8
    for (int64_t split = 0; split < SPLITS; ++split) {
        const auto values = load_packed<LANES>(partial + split * count + first);
#pragma unroll
        for (int lane = 0; lane < LANES; ++lane) sums[lane] += values[lane];
    }
    store_floats(y + first, sums);
}
