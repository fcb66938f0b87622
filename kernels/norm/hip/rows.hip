// Normalisation where each group is a row of consecutive elements, on the row skeleton. A wave takes the mean
// and then the squared deviations of what it holds, and these moments are merged. A team's rows share their
// loads of gamma and beta. Memory bandwidth bounds it.
#include "kernels/common/row_reduction.hiph"
#include "kernels/norm/hip/common.hiph"

/// CHANNEL_RUN consecutive elements share a channel.
DEVICE uint32_t channel_of(uint32_t column) {
    const uint32_t channel = column / CHANNEL_RUN;
    return GROUP_CHANNELS * CHANNEL_RUN == ROW_LENGTH ? channel : channel % GROUP_CHANNELS;
}

struct Normalise {
    using Operands = Vector;
    using Summary = Moments;
    struct Result {
        float rstd, shift;
    };
    struct Columns {
        float gamma[WIDTH], beta[WIDTH];
    };

    const T* x;
    Affine affine;
    T* y;
    float* means;
    float* rstds;
    Moments* partials;
    float eps;

    DEVICE Vector load(int64_t offset) const { return load_tile(x + offset); }

    DEVICE Moments summarise(const Vector (&held)[DEPTH], const RowPlace& place, uint32_t) const {
        const float count =
            is_full ? near_lanes * DEPTH * WIDTH : wave_sum<near_lanes>(max(place.own_vectors, 0) * WIDTH);
        float mean = 0;
        if constexpr (Form{FORM}.is_centred()) {
            float sum = 0;
#pragma unroll
            for (int i = 0; i < DEPTH * WIDTH; ++i) sum += held[i / WIDTH][i % WIDTH];
            mean = wave_sum<near_lanes>(sum) * fast_reciprocal(fmaxf(count, 1));
        }
        float squares = 0;
#pragma unroll
        for (int i = 0; i < DEPTH * WIDTH; ++i) {
            const float deviation = afresh(held[i / WIDTH], mean)[i % WIDTH] - mean;
            if (i / WIDTH < place.own_vectors) squares += deviation * deviation;
        }
        return {count, mean, wave_sum<near_lanes>(squares)};
    }

    DEVICE void keep(const Moments& moments, uint32_t row, int chunk) const {
        partials[row * CHUNKS + chunk] = moments;
    }

    DEVICE Moments recall(uint32_t row, const RowPlace&) const { return partials[row * CHUNKS]; }

    DEVICE Result conclude(const Moments& moments, uint32_t row, bool is_first) const {
        const float rstd = moments.rstd(eps);
        if (is_first && phase == Phase::whole) {
            if (affine.form.is_centred()) means[row] = moments.mean;
            rstds[row] = rstd;
        }
        return {rstd, -moments.mean * rstd};
    }

    DEVICE Columns columns(uint32_t row, int column) const {
        const int64_t first_channel = int64_t{row % GROUPS} * GROUP_CHANNELS;
        Columns own;
        if constexpr (CHANNEL_RUN == 1 && GROUP_CHANNELS % WIDTH == 0) {
            affine.load(first_channel + channel_of(column), own.gamma, own.beta);
        } else {
#pragma unroll
            for (int i = 0; i < WIDTH; ++i) {
                affine.load(first_channel + channel_of(CHANNEL_RUN % WIDTH == 0 ? column : column + i),
                            own.gamma[i], own.beta[i]);
            }
        }
        return own;
    }

    DEVICE void write(int64_t offset, const Vector& held, const Result& row, const Columns& own) const {
        const Vector vector = afresh(held, row.rstd);
        float values[WIDTH];
#pragma unroll
        for (int i = 0; i < WIDTH; ++i)
            values[i] =
                activate(affine.form, (vector[i] * row.rstd + row.shift) * own.gamma[i] + own.beta[i]);
        store_tile(y + offset, values);
    }
};

extern "C" __global__ __launch_bounds__(THREADS, RESIDENT) void normalise(
    const T* __restrict__ x, const void* __restrict__ gammas, const void* __restrict__ betas,
    T* __restrict__ y, float* __restrict__ means, float* __restrict__ rstds, Moments* __restrict__ partials,
    uint32_t tiles, uint32_t total_rows, float eps) {
    reduce_rows(Normalise{x, {{FORM}, gammas, betas}, y, means, rstds, partials, eps}, tiles, total_rows);
}
