// Softmax on the row skeleton. A wave takes the peak and then the sum of what it holds, and these are merged.
// Each exponential is computed twice, to keep the registers for x. Memory bandwidth bounds it.
#include "kernels/common/row_reduction.hiph"
#include "kernels/softmax/hip/exp_sum.hiph"

struct Softmax {
    using Operands = Vector;
    using Summary = ExpSum;
    using Result = Normaliser;
    struct Columns {};

    const T* x;
    T* y;
    ExpSum* partials;
    float scale;

    DEVICE Vector load(int64_t offset) const { return load_tile(x + offset); }

    DEVICE ExpSum summarise(const Vector (&held)[DEPTH], const RowPlace& place, uint32_t) const {
        ExpSum own = ExpSum::empty(scale);
#pragma unroll
        for (int i = 0; i < DEPTH * WIDTH; ++i) {
            if (i / WIDTH < place.own_vectors) own.peak = fmaxf(own.peak, held[i / WIDTH][i % WIDTH]);
        }
        own.peak = wave_max<near_lanes>(own.peak);
#pragma unroll
        for (int i = 0; i < DEPTH * WIDTH; ++i) {
            if (i / WIDTH < place.own_vectors)
                own.sum += own.term(afresh(held[i / WIDTH], own.peak)[i % WIDTH]);
        }
        own.sum = wave_sum<near_lanes>(own.sum);
        return own;
    }

    DEVICE void keep(const ExpSum& own, uint32_t row, int chunk) const {
        partials[row * CHUNKS + chunk] = own;
    }

    /// The chunks are few, so each wave merges them for itself.
    DEVICE ExpSum recall(uint32_t row, const RowPlace& place) const {
        ExpSum own = ExpSum::empty(scale);
        for (int chunk = place.lane % near_lanes; chunk < CHUNKS; chunk += near_lanes)
            own.add(partials[row * CHUNKS + chunk]);
        return own.wave_merged<near_lanes>();
    }

    DEVICE Normaliser conclude(const ExpSum& row, uint32_t, bool) const { return Normaliser::of(row, scale); }
    DEVICE Columns columns(uint32_t, int) const { return {}; }

    DEVICE void write(int64_t offset, const Vector& held, const Normaliser& row, Columns) const {
        const Vector vector = afresh(held, row.inverse_sum);
        float values[WIDTH];
#pragma unroll
        for (int i = 0; i < WIDTH; ++i) values[i] = row.output(vector[i], IS_LOG);
        store_tile(y + offset, values);
    }
};

extern "C" __global__ __launch_bounds__(THREADS,
                                        RESIDENT) void softmax(const T* __restrict__ x, T* __restrict__ y,
                                                               ExpSum* __restrict__ partials, uint32_t tiles,
                                                               uint32_t total_rows, float scale) {
    reduce_rows(Softmax{x, y, partials, scale}, tiles, total_rows);
}
