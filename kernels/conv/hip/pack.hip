// Writes what GATHER reads of an input or a filter bank: [pixel][group][PADDED].
//
// A thread makes VECTORS x 16 bytes of each pixel of a unit, transposing in registers, and NEAR threads in a
// row take neighbouring pixels. Memory bounds it.
#include "kernels/common/dependent_launch.hiph"
#include "kernels/common/tf32.hiph"
#include "kernels/conv/hip/gather.hiph"

using Source = GATHER;

constexpr int width = vector_width<T>;
constexpr Index group_runs = PADDED / (VECTORS * width);

/// With SPLIT, the high parts go in one copy of the tensor and the low parts in a second.
DEVICE void store(T* to, Words<4> vector) {
    if constexpr (SPLIT) {
        Words<4> low;
#pragma unroll
        for (int index = 0; index < 4; ++index)
            split_tf32(__uint_as_float(vector.words[index]), vector.words[index], low.words[index]);
        *reinterpret_cast<Words<4>*>(to + int64_t{pixels} * groups * PADDED) = low;
    }
    *reinterpret_cast<Words<4>*>(to) = vector;
}

extern "C" __global__ void __launch_bounds__(THREADS) pack(const T* __restrict__ from, T* __restrict__ to) {
    launch_dependents();
    const auto [far, group, run, near] = Position::of(thread_number(), groups, group_runs, NEAR);
    const Index pixel = (far * NEAR + near) * Source::unit_pixels;
    if (pixel >= pixels) return;
    const Index first_term = run * VECTORS * width;
    const auto unit =
        Source::load<VECTORS * width>(from, Source::pixel_numbered(pixel), group, first_term, true);
#pragma unroll
    for (int own = 0; own < Source::unit_pixels; ++own) {
#pragma unroll
        for (int vector = 0; vector < VECTORS; ++vector) {
            Words<4> words;
#pragma unroll
            for (int index = 0; index < 4; ++index) words.words[index] = unit.word(own, 4 * vector + index);
            store(to + (int64_t{pixel + own} * groups + group) * PADDED + first_term + vector * width, words);
        }
    }
    // Two packs run side by side, and what follows waits only for the second.
    if (thread_number() == 0) wait_for_previous_launch();
}
