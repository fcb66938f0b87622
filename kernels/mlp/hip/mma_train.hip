// A whole 16-bit training step on tensor cores. Each warp takes TILES x 16 samples forward and back in
// registers, and leaves their activations and deltas in shared memory, beside the weights. The workgroup sums
// its gradients from there into registers, and stores them once. Shared memory bounds it.
#include "kernels/mlp/hip/gradients.hiph"
#include "kernels/mlp/hip/products.hiph"
#include "kernels/mlp/hip/sums.hiph"

/// This lane's address for the warp's own samples at a level.
template <int level>
DEVICE uint32_t own_values(const char* shared) {
    constexpr int start = values_start(level);
    return shared_address(shared) + start + Values::tile(threadIdx.x / 32 * TILES, 0) + Values::down_first();
}

template <int level>
DEVICE void share(char* shared, Fragments<level> values) {
#if __CUDA_ARCH__ >= 900
#pragma unroll
    for (int at = 0; at < TILES * tiles_at(level); ++at)
        stmatrix(own_values<level>(shared) + Values::tile(at % TILES, at / TILES),
                 values.words[at % TILES][at / TILES]);
#else
    constexpr int start = values_start(level);
    char* own = shared + start + Values::place(threadIdx.x / 32 * warp_samples + lane_row(), lane_column());
#pragma unroll
    for (int at = 0; at < 4 * TILES * tiles_at(level); ++at) {
        const int rows = at % (2 * TILES);
        const int columns = at / (2 * TILES);
        *reinterpret_cast<uint32_t*>(own + Values::place(8 * rows, 8 * columns)) = values.pair(rows, columns);
    }
#endif
    __syncwarp();
}

template <Activation kind>
DEVICE uint32_t differentiate_pair(uint32_t outputs, float low, float high) {
    if constexpr (kind == Activation::relu) return pack_pair<T>(low, high) & positive_mask<T>(outputs);
    const float2 output = unpack_pair<T>(outputs);
    return pack_pair<T>(differentiate(kind, output.x, low), differentiate(kind, output.y, high));
}

/// Turns the feedback to a 16 x 16 tile of the warp's own values into their deltas.
template <int level>
DEVICE void differentiate_tile(const char* shared, int tile, int column, const float* feedback,
                               Fragments<level>& deltas) {
    uint32_t outputs[4];
    ldmatrix(outputs, own_values<level>(shared) + Values::tile(tile, column));
#pragma unroll
    for (int at = 0; at < 4; ++at)
        deltas.words[tile][column][at] =
            differentiate_pair<activation_of(level - 1)>(outputs[at], feedback[2 * at], feedback[2 * at + 1]);
}

// The deltas of the layer below `depth`.
#if WGMMA
template <int depth>
DEVICE Fragments<depth> backward(const char* shared, Fragments<depth + 1> deltas) {
    constexpr int weights_offset = weights_start(depth);
    const uint64_t start = Weights<depth>::template descriptor<Major::mn>(shared_address(shared));
    Sums<depth> sums;
    fence_factors(deltas);
#pragma unroll
    for (int at = 0; at < TILES * tiles_at(depth + 1); ++at) {
        const int step = at / TILES;
        wgmma_async(Factors<T, Major::k, Major::mn>{}, sums[at % TILES], deltas.words[at % TILES][step],
                    start + (weights_offset + Weights<depth>::tile(step, 0)) / 16, step > 0);
    }
    wait_for_sums(sums);
    Fragments<depth> below;
#pragma unroll
    for (int at = 0; at < TILES * tiles_at(depth); ++at)
        differentiate_tile(shared, at % TILES, at / TILES, &sums[at % TILES][at / TILES * 8], below);
    return below;
}
#else
template <int depth>
DEVICE Fragments<depth> backward(const char* shared, const Fragments<depth + 1>& deltas) {
    constexpr int weights_offset = weights_start(depth);
    const uint32_t weights = shared_address(shared) + weights_offset + Weights<depth>::down_first();
    Fragments<depth> below;
#pragma unroll
    for (int column = 0; column < tiles_at(depth); ++column) {
        float sums[TILES][2][4] = {};
#pragma unroll
        for (int step = 0; step < tiles_at(depth + 1); ++step) {
            uint32_t factor[4];
            ldmatrix<true>(factor, weights + Weights<depth>::tile(step, column));
#pragma unroll
            for (int tile = 0; tile < TILES; ++tile) {
                mma_16x8x16<T>(sums[tile][0], deltas.words[tile][step], factor[0], factor[1]);
                mma_16x8x16<T>(sums[tile][1], deltas.words[tile][step], factor[2], factor[3]);
            }
        }
#pragma unroll
        for (int tile = 0; tile < TILES; ++tile)
            differentiate_tile(shared, tile, column, sums[tile][0], below);
    }
    return below;
}
#endif

struct Step {
    char* shared;
    const T* target;
    int64_t batch;
    int64_t first;  ///< The warp's first sample.
    float squares = 0;
    Gradients gradients;

    /// Runs the layer at `depth` and all those above it, forward and back. Returns the deltas of the one
    /// below.
    template <int depth>
    DEVICE Fragments<depth> run(const Fragments<depth>& input) {
        share(shared, input);
        Fragments<depth + 1> deltas;
        if constexpr (depth == HIDDEN) {
            const auto wanted = load_samples<layer_count>(target, first, batch);
            deltas = residuals(forward<depth>(shared, input), wanted);
        } else {
            deltas = run<depth + 1>(forward<depth>(shared, input));
        }
        share(shared, deltas);
        Fragments<depth> below{};
        if constexpr (depth > 0) below = backward<depth>(shared, deltas);
#if WGMMA
        fence_proxy_async();
#endif
        __syncthreads();
        gradients.add<depth>(shared_address(shared));
        __syncthreads();
        return below;
    }

    DEVICE Fragments<layer_count> residuals(Fragments<layer_count> values, Fragments<layer_count> wanted) {
#pragma unroll
        for (int at = 0; at < 4 * TILES * tiles_at(layer_count); ++at) {
            const int rows = at % (2 * TILES);
            const int columns = at / (2 * TILES);
            const bool is_sample = first + 8 * rows + lane_row() < batch;
            const int units = OUTPUTS % 16 == 0 ? 2 : OUTPUTS - 8 * columns - lane_column();
            uint32_t& pair = values.pair(rows, columns);
            const float2 output = unpack_pair<T>(pair);
            const float2 goal = unpack_pair<T>(wanted.pair(rows, columns));
            const float low = is_sample && units > 0 ? output.x - goal.x : 0;
            const float high = is_sample && units > 1 ? output.y - goal.y : 0;
            squares += low * low + high * high;
            pair = differentiate_pair<activation_of(HIDDEN)>(pair, low, high);
        }
        return values;
    }
};

/// Brings the warp's samples from `first` on into the L2 cache, which takes no registers.
template <int units>
DEVICE void prefetch_samples(const T* tensor, int64_t first, int64_t batch) {
#pragma unroll
    for (int start = 0; start < warp_samples * units; start += 32 * 32) {
        const int offset = start + threadIdx.x % 32 * 32;
        if (offset < warp_samples * units && first * units + offset < batch * units)
            prefetch(tensor + first * units + offset);
    }
}

extern "C" __global__ void __launch_bounds__(threads, RESIDENT)
    train(const T* __restrict__ x, const T* __restrict__ w, const T* __restrict__ b,
          const T* __restrict__ target, float* __restrict__ sums, int64_t batch) {
    Step step{dynamic_shared<char>(), target, batch};
    stage_network(step.shared, w, b);
    const int64_t stride = static_cast<int64_t>(gridDim.x) * group_samples;
    for (int64_t first = blockIdx.x * group_samples; first < batch; first += stride) {
        step.first = first + threadIdx.x / 32 * warp_samples;
        const Fragments<0> input = load_samples<0>(x, step.first, batch);
        prefetch_samples<INPUTS>(x, step.first + stride, batch);
        prefetch_samples<OUTPUTS>(target, step.first + stride, batch);
        step.run<0>(input);
    }
    float* slice = sums + static_cast<int64_t>(blockIdx.x) * slice_size;
    for_each_layer([&](auto depth) { step.gradients.store<decltype(depth)::value>(slice); });
    const float squares = workgroup_sum<threads>(step.squares);
    if (threadIdx.x == 0) slice[slice_size - 1] = squares;
}
