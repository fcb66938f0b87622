// A whole network, or a whole training step, in f32 arithmetic on any device. A workgroup keeps the values of
// SAMPLES samples in shared memory, a row for each unit, and a thread makes up to 4 units x 8 samples of a
// product. fused_pack.hip lays the weights out, and they come through the cache. The FMA rate bounds it.
#include "kernels/mlp/hip/fused_weights.hiph"
#include "kernels/mlp/hip/sums.hiph"

constexpr int pitch = SAMPLES + 4;

/// Training keeps every level, and its deltas replace the values. Inference alternates between two places.
DEVICE float* values_at(int level) {
    const int rows_before = level == 0 ? 0 : rows_at(0) + (level - 1) * rows_at(1);
    return dynamic_shared<float>() + (TRAINING ? rows_before : level % 2 * WIDEST) * pitch;
}

/// The layer at `depth`, which has the sizes of the one at `like`. So all between the first and the last
/// share their code, which is quicker to compile and to fetch.
template <int like>
struct Layer {
    int depth = like;

    /// `start(depth)`, for a start that follows from the sizes of the layers before.
    template <auto start>
    [[nodiscard]] DEVICE int own() const {
        constexpr int first = start(like);
        constexpr int step = start(like + 1) - first;
        return first + (depth - like) * step;
    }
};

/// Calls `finish(row, sample, sums)` for each four samples of matrixᵀ * values, where `matrix` is terms x
/// rows.
template <int rows, int terms, typename Finish>
DEVICE void multiply(const float* __restrict__ matrix, const float* values, const Finish& finish) {
    constexpr int across = SAMPLES / 8;
    constexpr int height = rows * across >= 4 * THREADS ? 4 : rows * across >= 2 * THREADS ? 2 : 1;
    for (int item = threadIdx.x; item < rows / height * across; item += THREADS) {
        const int row = item / across * height;
        const int sample = item % across * 4;
        float sums[height][2][4] = {};
#pragma unroll 8
        for (int term = 0; term < terms; ++term) {
            const auto weights = load_packed<height>(matrix + term * rows + row);
            const Packed<float, 4> factors[2]{load_packed<4>(values + term * pitch + sample),
                                              load_packed<4>(values + term * pitch + sample + SAMPLES / 2)};
#pragma unroll
            for (int at = 0; at < 8 * height; ++at)
                sums[at / 8][at / 4 % 2][at % 4] += weights[at / 8] * factors[at / 4 % 2][at % 4];
        }
#pragma unroll
        for (int at = 0; at < 2 * height; ++at)
            finish(row + at / 2, sample + at % 2 * (SAMPLES / 2), sums[at / 2][at % 2]);
    }
    __syncthreads();
}

/// Calls `visit(place, index, is_inside)` for a level's place in shared memory and its index in a tensor.
template <int level, typename Visit>
DEVICE void for_each_value(int64_t first, int64_t batch, const Visit& visit) {
#pragma unroll 8
    for (int at = threadIdx.x; at < SAMPLES * rows_at(level); at += THREADS) {
        const int unit = at % rows_at(level);
        const int sample = at / rows_at(level);
        visit(values_at(level)[unit * pitch + sample], (first + sample) * units_at(level) + unit,
              unit < units_at(level) && first + sample < batch);
    }
    __syncthreads();
}

template <int like>
DEVICE void forward_layer(Layer<like> layer, const float* packed) {
    const float* biases = packed + layer.template own<packed_start>();
    multiply<rows_at(like + 1), units_at(like)>(
        biases + rows_at(like + 1), values_at(layer.depth), [&](int unit, int sample, float (&sums)[4]) {
            for (float& sum : sums) sum = float(T(activate(activation_of(like), sum + biases[unit])));
            store_floats(values_at(layer.depth + 1) + unit * pitch + sample, sums);
        });
}

DEVICE void forward(const T* x, const float* packed, int64_t first, int64_t batch) {
    for_each_value<0>(first, batch, [&](float& place, int64_t index, bool is_inside) {
        place = is_inside ? float(x[index]) : 0;
    });
    forward_layer(Layer<0>(), packed);
#if HIDDEN > 1
#pragma unroll 1
    for (int depth = 1; depth < HIDDEN; ++depth) forward_layer(Layer<1>{depth}, packed);
#endif
    if (HIDDEN > 0) forward_layer(Layer<HIDDEN>(), packed);
}

/// A thread sums 4 x 4 weights, whose rows are spread out so that a wave reads neighbouring ones.
template <int like>
DEVICE void add_gradients(Layer<like> layer, float* slice) {
    constexpr int down = rows_at(like + 1) / 4;
    constexpr int across = rows_at(like) / 4;
    constexpr int first = first_weight(like);
    float* weight_sums = slice + (layer.template own<first_weight>() - first);
    float* bias_sums = slice + bias_sums_start + layer.template own<first_bias>();
    for (int item = threadIdx.x; item < down * across; item += THREADS) {
        float sums[16] = {};
#pragma unroll 4
        for (int sample = 0; sample < SAMPLES; sample += 4) {
            Packed<float, 4> deltas[4];
            Packed<float, 4> inputs[4];
#pragma unroll
            for (int at = 0; at < 4; ++at) {
                deltas[at] =
                    load_packed<4>(values_at(layer.depth + 1) + (item / across + at * down) * pitch + sample);
                inputs[at] =
                    load_packed<4>(values_at(layer.depth) + (item % across + at * across) * pitch + sample);
            }
#pragma unroll
            for (int at = 0; at < 64; ++at)
                sums[at % 16] += deltas[at / 4 % 4][at / 16] * inputs[at % 4][at / 16];
        }
#pragma unroll
        for (int at = 0; at < 16; ++at) {
            const int output = item / across + at / 4 * down;
            const int input = item % across + at % 4 * across;
            if (output < units_at(like + 1) && input < units_at(like))
                weight_sums[weight_index<like>(output, input)] += sums[at];
        }
    }
    // From the other end of the workgroup, whose threads have the least to do above.
    for (int output = THREADS - 1 - threadIdx.x; BIAS && output < units_at(like + 1); output += THREADS) {
        float sum = 0;
        for (int sample = 0; sample < SAMPLES; sample += 4) {
            const auto deltas = load_packed<4>(values_at(layer.depth + 1) + output * pitch + sample);
            sum += (deltas[0] + deltas[1]) + (deltas[2] + deltas[3]);
        }
        bias_sums[output] += sum;
    }
    __syncthreads();
}

template <int like>
DEVICE void backward_layer(Layer<like> layer, const float* packed, float* slice) {
    add_gradients(layer, slice);
    if constexpr (like > 0) {
        const int start = layer.template own<packed_start>() + (1 + rows_at(like)) * rows_at(like + 1);
        multiply<rows_at(like), units_at(like + 1)>(
            packed + start, values_at(layer.depth + 1), [&](int unit, int sample, float (&sums)[4]) {
                float* place = values_at(layer.depth) + unit * pitch + sample;
                const auto outputs = load_packed<4>(place);
#pragma unroll
                for (int at = 0; at < 4; ++at)
                    sums[at] = differentiate(activation_of(like - 1), outputs[at], sums[at]);
                store_floats(place, sums);
            });
    }
}

DEVICE void backward(const float* packed, float* slice) {
    if (HIDDEN > 0) backward_layer(Layer<HIDDEN>(), packed, slice);
#if HIDDEN > 1
#pragma unroll 1
    for (int depth = HIDDEN - 1; depth > 0; --depth) backward_layer(Layer<1>{depth}, packed, slice);
#endif
    backward_layer(Layer<0>(), packed, slice);
}

#if TRAINING
extern "C" __global__ void __launch_bounds__(THREADS)
    train(const T* __restrict__ x, const float* __restrict__ packed, const T* __restrict__ target,
          float* __restrict__ sums, int64_t batch) {
    float* slice = sums + static_cast<int64_t>(blockIdx.x) * slice_size;
    float squares = 0;
    for (int64_t first = blockIdx.x * SAMPLES; first < batch; first += gridDim.x * SAMPLES) {
        forward(x, packed, first, batch);
        for_each_value<layer_count>(first, batch, [&](float& place, int64_t index, bool is_inside) {
            const float residual = is_inside ? place - float(target[index]) : 0;
            squares += residual * residual;
            place = differentiate(activation_of(HIDDEN), place, residual);
        });
        backward(packed, slice);
    }
    squares = workgroup_sum<THREADS>(squares);
    if (threadIdx.x == 0) slice[slice_size - 1] = squares;
}
#else
extern "C" __global__ void __launch_bounds__(THREADS)
    infer(const T* __restrict__ x, const float* __restrict__ packed, T* __restrict__ y, int64_t batch) {
    const int64_t first = folded_workgroup() * SAMPLES;
    if (first >= batch) return;
    forward(x, packed, first, batch);
    for_each_value<layer_count>(first, batch, [&](const float& place, int64_t index, bool is_inside) {
        if (is_inside) y[index] = T(place);
    });
}
#endif
