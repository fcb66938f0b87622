// A whole 16-bit network on tensor cores. Each warp takes TILES x 16 samples at a time through all the layers
// in registers, with the weights in shared memory, while its next samples load. The grid is persistent.
// Device memory bounds narrow networks, and the tensor cores wide ones.
#include "kernels/mlp/hip/products.hiph"

template <int depth = 0>
DEVICE Fragments<layer_count> evaluate(const char* shared, const Fragments<depth>& values) {
    if constexpr (depth == layer_count) {
        return values;
    } else {
        return evaluate<depth + 1>(shared, forward<depth>(shared, values));
    }
}

DEVICE void store_samples(T* y, int64_t first, int64_t batch, Fragments<layer_count> values) {
    constexpr int run = run_at(layer_count);
#pragma unroll
    for (int rows = 0; rows < 2 * TILES; ++rows) {
        const int64_t sample = first + 8 * rows + lane_row();
#pragma unroll
        for (int columns = 0; columns < 2 * tiles_at(layer_count); columns += run) {
            const int unit = 8 * columns + lane_column() * run;
            if (sample >= batch || (run == 1 && unit >= OUTPUTS)) continue;
            T* to = y + sample * OUTPUTS + unit;
            Words<run> stored;
#pragma unroll
            for (int word = 0; word < run; ++word) stored.words[word] = values.pair(rows, columns + word);
            if constexpr (OUTPUTS % 2 == 0) {
                *reinterpret_cast<Words<run>*>(to) = stored;
            } else {
                auto* bits = reinterpret_cast<uint16_t*>(to);
                bits[0] = stored.words[0];
                if (unit + 1 < OUTPUTS) bits[1] = stored.words[0] >> 16;
            }
        }
    }
}

extern "C" __global__ void __launch_bounds__(threads, RESIDENT)
    infer(const T* __restrict__ x, const T* __restrict__ w, const T* __restrict__ b, T* __restrict__ y,
          int64_t batch) {
    char* shared = dynamic_shared<char>();
    const int64_t stride = static_cast<int64_t>(gridDim.x) * WARPS * warp_samples;
    int64_t first = (blockIdx.x * WARPS + threadIdx.x / 32) * warp_samples;
    Fragments<0> next = load_samples<0>(x, first, batch);
    stage_network(shared, w, b);
    // The warps of a warpgroup stay together, past the end of the batch if need be.
    const int lead = WGMMA ? threadIdx.x / 32 % 4 * warp_samples : 0;
    for (; first - lead < batch; first += stride) {
        const Fragments<0> input = next;
        next = load_samples<0>(x, first + stride, batch);
        store_samples(y, first, batch, evaluate(shared, input));
    }
}
