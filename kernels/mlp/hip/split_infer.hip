// A whole f32 network on tensor cores, at f32 accuracy: three TF32 products of the factors' high and low
// parts replace each f32 one. Each warp takes TILES x 16 samples through all the layers in registers. The
// weights lie whole in shared memory and are split as they are read, so that width 128 fits. The grid is
// persistent, and mma.sync bounds it.
#include "kernels/common/mma.hiph"
#include "kernels/common/tf32.hiph"
#include "kernels/mlp/hip/network.hiph"

constexpr int threads = 32 * WARPS;
constexpr int warp_samples = 16 * TILES;

/// A column is 8 units.
constexpr int columns_at(int level) {
    return 2 * tiles_at(level);
}

/// In floats. A layer has the weights of each 16 inputs x 8 outputs, four to a lane, and then its biases.
constexpr int layer_start(int depth) {
    return total_before(depth, [](int at) { return (64 * columns_at(at) + 8) * columns_at(at + 1); });
}

/// As the sums of a product. A lane's two neighbouring units serve as its terms k and k + 4 of the next.
template <int columns>
struct Values {
    float of[TILES][columns][4];
};

template <int depth>
DEVICE void stage_layer(float* shared, const float* w, const float* b) {
    constexpr int columns = columns_at(depth + 1);
    constexpr int weight_count = 64 * columns_at(depth) * columns;
    constexpr int start = layer_start(depth);
    constexpr int bias = first_stored_bias(depth);
#pragma unroll 4
    for (int at = threadIdx.x; at < weight_count; at += threads) {
        const int lane = at / 4 % 32;
        const int output = at / 128 % columns * 8 + lane / 4;
        const int input = at / 128 / columns * 16 + at / 2 % 2 * 8 + lane % 4 * 2 + at % 2;
        const bool exists = output < units_at(depth + 1) && input < units_at(depth);
        shared[start + at] = exists ? w[stored_weight<depth>(output, input)] : 0;
    }
    for (int at = threadIdx.x; at < 8 * columns; at += threads)
        shared[start + weight_count + at] = BIAS && at < units_at(depth + 1) ? b[bias + at] : 0;
}

/// Tensor cores truncate as they add, so they only sum 16 inputs at a time, the small products first.
template <Activation activation, int outputs, int inputs>
DEVICE Values<outputs> forward(const float* layer, const Values<inputs>& input) {
    const int lane = threadIdx.x % 32;
    Values<outputs> output;
#pragma unroll
    for (int at = 0; at < TILES * outputs * 4; ++at) {
        const int column = at / 4 % outputs;
        output.of[at / 4 / outputs][column][at % 4] =
            layer[64 * inputs * outputs + 8 * column + lane % 4 * 2 + at % 2];
    }
#pragma unroll
    for (int first = 0; first < inputs; first += 2) {
        uint32_t high[TILES][2][4];
        uint32_t low[TILES][2][4];
#pragma unroll
        for (int at = 0; at < TILES * 8; ++at) {
            const int tile = at / 8;
            const int step = at / 4 % 2;
            split_tf32(input.of[tile][first + step][at % 2 * 2 + at / 2 % 2], high[tile][step][at % 4],
                       low[tile][step][at % 4]);
        }
#pragma unroll
        for (int column = 0; column < outputs; ++column) {
            const float4 four =
                reload_shared(shared_address(layer) + 16 * (32 * (first / 2 * outputs + column) + lane));
            const float weights[4] = {four.x, four.y, four.z, four.w};
            uint32_t w_high[4];
            uint32_t w_low[4];
#pragma unroll
            for (int at = 0; at < 4; ++at) split_tf32(weights[at], w_high[at], w_low[at]);
#pragma unroll
            for (int tile = 0; tile < TILES; ++tile) {
                float sums[4] = {};
#pragma unroll
                for (int step = 0; step < 2; ++step) {
                    mma_tf32_16x8x8(sums, low[tile][step], w_high[2 * step], w_high[2 * step + 1]);
                    mma_tf32_16x8x8(sums, high[tile][step], w_low[2 * step], w_low[2 * step + 1]);
                }
                mma_tf32_16x8x8(sums, high[tile][0], w_high[0], w_high[1]);
                mma_tf32_16x8x8(sums, high[tile][1], w_high[2], w_high[3]);
#pragma unroll
                for (int at = 0; at < 4; ++at) output.of[tile][column][at] += sums[at];
            }
        }
    }
#pragma unroll
    for (int at = 0; at < TILES * outputs * 4; ++at) {
        float& value = output.of[at / 4 / outputs][at / 4 % outputs][at % 4];
        value = activate(activation, value);
    }
    return output;
}

DEVICE Values<columns_at(layer_count)> evaluate(const float* shared, const Values<columns_at(0)>& input) {
    if constexpr (HIDDEN == 0) {
        return forward<activation_of(0), columns_at(layer_count)>(shared, input);
    } else {
        constexpr int second = layer_start(1);
        constexpr int last = layer_start(HIDDEN);
        auto values = forward<activation_of(0), columns_at(1)>(shared, input);
        // One copy of the code for all, since a wide layer nearly fills the instruction cache.
#pragma unroll 1
        for (int start = second; start < last; start += (64 * columns_at(1) + 8) * columns_at(1))
            values = forward<activation_of(0), columns_at(1)>(shared + start, values);
        return forward<activation_of(HIDDEN), columns_at(layer_count)>(shared + last, values);
    }
}

/// Calls `move(element, values, length)` for each run of this lane's values that is in a tensor of `units` a
/// sample.
template <int units, int columns>
DEVICE void for_each_run(Values<columns>& values, int64_t first, int64_t batch, const auto& move) {
    constexpr int run = units % 2 == 0 ? 2 : 1;
#pragma unroll
    for (int at = 0; at < TILES * columns * 4; at += run) {
        const int tile = at / 4 / columns;
        const int column = at / 4 % columns;
        const int64_t sample = first + 16 * tile + at / 2 % 2 * 8 + threadIdx.x % 32 / 4;
        const int unit = 8 * column + threadIdx.x % 4 * 2 + at % 2;
        if (sample < batch && unit < units)
            move(sample * units + unit, &values.of[tile][column][at % 4], Constant<run>());
    }
}

extern "C" __global__ void __launch_bounds__(threads, 1)
    infer(const float* __restrict__ x, const float* __restrict__ w, const float* __restrict__ b,
          float* __restrict__ y, int64_t batch) {
    float* shared = dynamic_shared<float>();
    for_each_layer([&](auto depth) { stage_layer<decltype(depth)::value>(shared, w, b); });
    __syncthreads();
    const int64_t stride = static_cast<int64_t>(gridDim.x) * WARPS * warp_samples;
    for (int64_t first = (threadIdx.x / 32 * gridDim.x + blockIdx.x) * warp_samples; first < batch;
         first += stride) {
        Values<columns_at(0)> input = {};
        for_each_run<INPUTS>(input, first, batch, [&](int64_t element, float* values, auto run) {
            const auto loaded = load_packed<run.value>(x + element);
#pragma unroll
            for (int at = 0; at < run.value; ++at) values[at] = loaded[at];
        });
        auto output = evaluate(shared, input);
        for_each_run<OUTPUTS>(output, first, batch, [&](int64_t element, float* values, auto run) {
            store_packed(y + element, Packed<float, run.value>::of(values));
        });
    }
}
