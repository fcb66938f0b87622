// A whole f32 training step on wgmma, with the tiling of pieces_layer.hiph. Shared memory keeps every level's
// values, and going back the deltas replace them. A warp's deltas are also the left factor of its rows of the
// gradient. No registers are left to keep that in, so each thread adds it to running sums of its own in the
// L2 cache, which also rounds them properly. The grid is persistent, and the tensor cores bound it.
#include "kernels/mlp/hip/pieces_layer.hiph"
#include "kernels/mlp/hip/sums.hiph"

/// It does not wait for the old value. Only one thread adds to each place, so the order is fixed.
DEVICE void add_in_cache(float4* to, const float* four) {
#if defined(__CUDA_ARCH__)
    asm volatile("red.global.add.v4.f32 [%0], {%1, %2, %3, %4};" ::"l"(to), "f"(four[0]), "f"(four[1]),
                 "f"(four[2]), "f"(four[3])
                 : "memory");
#else
    *to = make_float4(to->x + four[0], to->y + four[1], to->z + four[2], to->w + four[3]);
#endif
}

struct Gradients {
    static constexpr int tile_vectors = 64;
    static constexpr int vectors = tiles_before(layer_count) * tile_vectors;

    float4* weights;  ///< The workgroup's running sums, in the order of the products' sums.
    float biases[layer_count][2] = {};

    /// This lane's four sums in 8 columns.
    template <int depth>
    DEVICE float4* own(int columns) const {
        constexpr int first = tiles_before(depth);
        return weights + (first + own_tile() * tiles_at(depth)) * tile_vectors + threadIdx.x % 32 +
               32 * columns;
    }

    template <int depth>
    DEVICE void clear() {
        if (!warp_has_units<depth + 1>()) return;
        for (int columns = 0; columns < 2 * tiles_at(depth); ++columns)
            *own<depth>(columns) = make_float4(0, 0, 0, 0);
    }

    template <int depth>
    DEVICE void add_to_biases(const Block& deltas) {
        float sums[2] = {};
#pragma unroll
        for (int at = 0; at < Block::size; ++at) sums[at / 2 % 2] += deltas.of[at];
        biases[depth][0] += sums[0];
        biases[depth][1] += sums[1];
    }

    /// Tensor cores truncate as they add, so all of the small products come first.
    template <int depth>
    DEVICE void add_to_weights(Pieces (&deltas)[sample_steps], SharedValues<depth> inputs) {
        if (!warpgroup_has_units<depth + 1>()) return;
        const auto matrix = inputs.matrix();
        float sums[8 * tiles_at(depth)];
#pragma unroll
        for (int at = 0; at < sample_steps * piece_count; ++at)
            fence_operand(deltas[at / piece_count].words[at % piece_count]);
        wgmma_fence();
#pragma unroll
        for (int at = 0; at < product_count * sample_steps; ++at) {
            const int product = at / sample_steps;
            const int step = at % sample_steps;
            wgmma_async(Factors<bfloat16>{}, sums, deltas[step].words[left_piece(product)],
                        (matrix + (right_piece(product) * inputs.piece_bytes + 32 * step)).descriptor(),
                        at > 0);
        }
        wgmma_commit_group();
        wgmma_wait_group<0>();
        fence_operand(sums);
        if (!warp_has_units<depth + 1>()) return;
#pragma unroll
        for (int columns = 0; columns < 2 * tiles_at(depth); ++columns)
            add_in_cache(own<depth>(columns), &sums[4 * columns]);
    }

    template <int depth>
    DEVICE void store(float* slice) const {
        if (!warp_has_units<depth + 1>()) return;
        constexpr int bias_offset = bias_sums_start + first_bias(depth);
#pragma unroll
        for (int row = 0; row < 2; ++row) {
            const float sum = wave_sum<4>(biases[depth][row]);
            if (threadIdx.x % 4 == 0 && unit_of(2 * row) < units_at(depth + 1))
                slice[bias_offset + unit_of(2 * row)] = sum;
        }
#pragma unroll 4
        for (int columns = 0; columns < 2 * tiles_at(depth); ++columns) {
            const float4 four = *own<depth>(columns);
            const float sums[4] = {four.x, four.y, four.z, four.w};
#pragma unroll
            for (int at = 0; at < 4; ++at) {
                const int input = 8 * columns + column_of(at);
                if (unit_of(at) < units_at(depth + 1) && input < units_at(depth))
                    slice[weight_index<depth>(unit_of(at), input)] = sums[at];
            }
        }
    }
};

/// Turns the feedback to the warp's units into their deltas.
template <int level>
DEVICE void differentiate_block(Block& feedback, SharedValues<level> outputs) {
    constexpr Activation kind = activation_of(level - 1);
    // The first piece has the sign.
    constexpr int pieces = kind == Activation::sigmoid || kind == Activation::tanh ? piece_count : 1;
    if (kind == Activation::identity || !warp_has_units<level>()) return;
#pragma unroll
    for (int step = 0; step < sample_steps; ++step) {
        float values[8];
#pragma unroll
        for (int piece = 0; piece < pieces; ++piece) {
            uint32_t words[4];
            ldmatrix(words, outputs.own_address(piece, step));
#pragma unroll
            for (int at = 0; at < 8; ++at) {
                const float2 pair = unpack_pair<bfloat16>(words[at / 2]);
                const float value = at % 2 == 0 ? pair.x : pair.y;
                values[at] = piece == 0 ? value : values[at] + value;
            }
        }
#pragma unroll
        for (int at = 0; at < 8; ++at)
            feedback.of[8 * step + at] = differentiate(kind, values[at], feedback.of[8 * step + at]);
    }
}

struct Step {
    Parameters parameters;
    const float* target;
    uint32_t shared;
    Gradients gradients;
    float squares = 0;

    template <int level>
    DEVICE SharedValues<level> values() const {
        constexpr int tiles = total_before(level, [](int at) { return tiles_at(at); });
        return {shared + tiles * piece_count * tile_bytes};
    }

    /// Runs the layer at `depth` and all those above it, forward and back. Returns the deltas of the one
    /// below.
    template <int depth>
    DEVICE Block run(const Block& input, const Samples& samples) {
        const Block output = parameters.forward(input, values<depth>(), depth == 0);
        if constexpr (depth == HIDDEN) {
            return backward<depth>(residuals(output, samples));
        } else {
            return backward<depth>(run<depth + 1>(output, samples));
        }
    }

    DEVICE Block residuals(const Block& outputs, const Samples& samples) {
        Block deltas{};
        if (!warp_has_units<layer_count>()) return deltas;
        const Block wanted = samples.load<layer_count>(target);
        float sum = 0;
#pragma unroll
        for (int at = 0; at < Block::size; ++at) {
            const float residual = samples.has<layer_count>(at) ? outputs.of[at] - wanted.of[at] : 0;
            sum += residual * residual;
            deltas.of[at] = differentiate(activation_of(HIDDEN), outputs.of[at], residual);
        }
        squares += sum;
        return deltas;
    }

    template <int depth>
    DEVICE Block backward(const Block& deltas) {
        if (BIAS) gradients.add_to_biases<depth>(deltas);
        Pieces pieces[sample_steps];
#pragma unroll
        for (int step = 0; step < sample_steps; ++step) {
            pieces[step] = cut(&deltas.of[8 * step]);
            if (depth > 0 && warp_has_units<depth + 1>()) values<depth + 1>().store(step, pieces[step]);
        }
        if (depth > 0) fence_proxy_async();
        gradients.add_to_weights(pieces, values<depth>());
        if constexpr (depth == 0) {
            return {};
        } else {
            OwnWeights<CutMatrix<depth, true>> weights(parameters.cut_weights);
            // Past it, each warp reads only its own part of this layer's inputs, so deltas may replace them.
            __syncthreads();
            Block below = weights.times(values<depth + 1>());
            differentiate_block(below, values<depth>());
            return below;
        }
    }
};

extern "C" __global__ void __launch_bounds__(threads, RESIDENT)
    train(const float* x, const uint4* cut_weights, const float* b, const float* target, float* sums,
          int64_t batch, float4* running_sums) {
    Step step{
        {cut_weights, b}, target, aligned_shared_start(), {running_sums + blockIdx.x * Gradients::vectors}};
    for_each_layer([&](auto layer) { step.gradients.clear<decltype(layer)::value>(); });
    const int64_t stride = static_cast<int64_t>(gridDim.x) * group_samples;
    for (int64_t first = blockIdx.x * group_samples; first < batch; first += stride) {
        const Samples samples(first, batch);
        const Block input = samples.load<0>(x);
        samples.prefetch_from<layer_count>(target);
        Samples(first + stride, batch).prefetch_from<0>(x);
        step.run<0>(input, samples);
    }
    float* slice = sums + static_cast<int64_t>(blockIdx.x) * slice_size;
    for_each_layer([&](auto layer) { step.gradients.store<decltype(layer)::value>(slice); });
    const float squares = workgroup_sum<threads>(step.squares);
    if (threadIdx.x == 0) slice[slice_size - 1] = squares;
}
