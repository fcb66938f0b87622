// Rewrites an input or a filter bank as the tensor cores want it: [pixel][group][PADDED], where a group's
// values are its channels at each tap of this program's shape, then zeros. With one tap that is a change of
// layout and padding. With more it folds neighbouring positions into the channels.
//
// A thread makes VECTORS x 16 bytes of each of POSITIONS pixels, transposing in registers, and NEAR threads
// in a row take neighbouring pixels. Memory bounds it.
#include "kernels/conv/hip/shape.hiph"
#include "kernels/conv/hip/tf32.hiph"

constexpr int width = vector_width<T>;
constexpr Index group_runs = PADDED / (VECTORS * width);

/// With SPLIT, the high parts go in one copy of the tensor and the low parts in a second.
DEVICE void store(T* to, float (&values)[width]) {
    if constexpr (SPLIT) {
        float low[width];
#pragma unroll
        for (int index = 0; index < width; ++index) {
            low[index] = values[index] - nearest_tf32(values[index]);
            values[index] = nearest_tf32(values[index]);
        }
        store_floats(to + int64_t{pixels} * groups * PADDED, low);
    }
    store_floats(to, values);
}

extern "C" __global__ void __launch_bounds__(THREADS) pack(const T* __restrict__ from, T* __restrict__ to) {
    const auto [far, group, run, near] = Position::of(thread_number(), groups, group_runs, NEAR);
    const Index pixel = (far * NEAR + near) * POSITIONS;
    if (pixel >= pixels) return;
    const Position output = Position::of_pixel(pixel);
    const Index first_term = run * VECTORS * width;

    Packed<T, POSITIONS> terms[VECTORS * width];
#pragma unroll
    for (int index = 0; index < VECTORS * width; ++index) {
        const Index term = first_term + index;
        const Position input = output.input(Position::of_tap(term / group_channels));
        const Index offset = x_offset(input, group * group_channels + term % group_channels);
        terms[index] = load_or_zero<POSITIONS>(from, offset, term < reduction && input.is_inside());
    }
#pragma unroll
    for (int position = 0; position < POSITIONS; ++position) {
#pragma unroll
        for (int vector = 0; vector < VECTORS; ++vector) {
            float values[width];
#pragma unroll
            for (int index = 0; index < width; ++index)
                values[index] = terms[vector * width + index][position];
            store(to + (int64_t{pixel + position} * groups + group) * PADDED + first_term + vector * width,
                  values);
        }
    }
}
