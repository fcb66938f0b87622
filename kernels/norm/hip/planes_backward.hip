// The backward pass of group norm with channels first, as a split reduction on the row skeleton. A row is one
// channel of one sample. Its sums are a share of dgamma and dbeta and, times gamma, of its group's sums.
// Memory bandwidth bounds it, and it reads x and dy twice.
#include "kernels/common/row_reduction.hiph"
#include "kernels/norm/hip/backward.hiph"

constexpr uint32_t channels = GROUPS * GROUP_CHANNELS;

struct Planes {
    struct Operands {
        Vector dy, x;
    };
    using Summary = Sums;
    using Result = Sums;
    struct Plane {
        Saved saved;
        float gamma, beta;
    };

    const T* dy;
    const T* x;
    Affine affine;
    const float* means;
    const float* rstds;
    T* dx;
    Sums* channel_partials;
    Sums* group_partials;
    const Sums* group_sums;

    DEVICE Operands load(int64_t offset) const { return {load_tile(dy + offset), load_tile(x + offset)}; }

    DEVICE Plane columns(uint32_t row, int /*column*/ = 0) const {
        Plane plane{Saved::of(affine.form, means, rstds, row / GROUP_CHANNELS)};
        affine.load(row % channels, plane.gamma, plane.beta);
        return plane;
    }

    DEVICE Sums summarise(const Operands (&held)[DEPTH], const RowPlace&, uint32_t row) const {
        const Plane plane = columns(row);
        Sums sums{};
#pragma unroll
        for (int i = 0; i < DEPTH * WIDTH; ++i) {
            const Operands& own = held[i / WIDTH];
            const float normal = plane.saved.normal(own.x[i % WIDTH]);
            sums.add(through_activation(affine.form, own.dy[i % WIDTH], normal, plane.gamma, plane.beta),
                     normal);
        }
        return sums.wave_merged<near_lanes>();
    }

    DEVICE void keep(const Sums& sums, uint32_t row, int chunk) const {
        if (affine.form.has_gamma())
            channel_partials[(int64_t{row / channels} * CHUNKS + chunk) * channels + row % channels] = sums;
        group_partials[int64_t{row} * CHUNKS + chunk] = sums.times(columns(row).gamma);
    }

    DEVICE Sums recall(uint32_t row, const RowPlace&) const { return group_sums[row / GROUP_CHANNELS]; }

    DEVICE Sums conclude(const Sums& sums, uint32_t, bool) const {
        return sums.times(1 / (float(ROW_LENGTH) * GROUP_CHANNELS));
    }

    DEVICE void write(int64_t offset, const Operands& own, const Sums& group_means,
                      const Plane& plane) const {
        float values[WIDTH];
#pragma unroll
        for (int i = 0; i < WIDTH; ++i) {
            const float normal = plane.saved.normal(own.x[i]);
            const float d = through_activation(affine.form, own.dy[i], normal, plane.gamma, plane.beta);
            values[i] = plane.saved.dx(affine.form, d * plane.gamma, normal, group_means);
        }
        store_tile(dx + offset, values);
    }
};

extern "C" __global__ __launch_bounds__(THREADS, RESIDENT) void backward(
    const T* __restrict__ dy, const T* __restrict__ x, const void* __restrict__ gammas,
    const void* __restrict__ betas, const float* __restrict__ means, const float* __restrict__ rstds,
    T* __restrict__ dx, Sums* __restrict__ channel_partials, Sums* __restrict__ group_partials,
    const Sums* __restrict__ group_sums, uint32_t tiles, uint32_t total_rows) {
    reduce_rows(
        Planes{
            dy, x, {{FORM}, gammas, betas}, means, rstds, dx, channel_partials, group_partials, group_sums},
        tiles, total_rows);
}
