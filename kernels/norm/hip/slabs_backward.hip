// The backward pass of group norm with channels last, in slabs. Each thread sums over its positions for each
// of its channels, and these sums meet in shared memory. They are a share of dgamma and dbeta and, times
// gamma, of the groups' sums. The activation's slope is computed twice, to keep the registers for x and dy.
// Memory bandwidth bounds it. A workgroup loads nothing while it computes, so it first asks the L2 cache for
// the tile that is TILES_AHEAD of its own.
#include "kernels/common/dependent_launch.hiph"
#include "kernels/norm/hip/backward.hiph"
#include "kernels/norm/hip/slab.hiph"

constexpr int slab_channels = ACROSS * WIDTH;

/// Merges the threads' sums, and leaves each channel's in `channel_partials`. One of MERGE_LANES threads for
/// each group then calls `use(group, sums)`.
template <typename Use>
DEVICE void merge_slab(const Sums (&own)[WIDTH], const Affine& affine, const SlabPlace& place,
                       Sums* channel_partials, Use use) {
    // The padding puts the channels of a vector in different banks. Each channel's total replaces its first.
    __shared__ Sums sums[WIDTH][THREADS + 2];
#pragma unroll
    for (int i = 0; i < WIDTH; ++i) sums[i][threadIdx.x] = own[i];
    __syncthreads();
    for (uint32_t channel = threadIdx.x; channel < slab_channels; channel += THREADS) {
        float gamma;
        float beta;
        affine.load(place.first_channel + channel, gamma, beta);
        Sums* column = &sums[channel % WIDTH][channel / WIDTH];
        Sums total{};
#pragma unroll 8
        for (int row = 0; row < DOWN; ++row) total.add(column[row * ACROSS]);
        if (affine.form.has_gamma())
            channel_partials[(place.sample * CHUNKS + place.chunk) * channels + place.first_channel +
                             channel] = total;
        *column = total.times(gamma);
    }
    __syncthreads();
    for (int first = 0; first < SLAB_GROUPS; first += THREADS / MERGE_LANES) {
        const uint32_t group = first + threadIdx.x / MERGE_LANES;
        Sums total{};
        for (uint32_t i = threadIdx.x % MERGE_LANES; group < SLAB_GROUPS && i < GROUP_CHANNELS;
             i += MERGE_LANES) {
            const uint32_t channel = group * GROUP_CHANNELS + i;
            total.add(sums[channel % WIDTH][channel / WIDTH]);
        }
        total = total.wave_merged<MERGE_LANES>();
        if (threadIdx.x % MERGE_LANES == 0 && group < SLAB_GROUPS) use(group, total);
    }
}

extern "C" __global__ __launch_bounds__(THREADS, RESIDENT) void backward(
    const T* __restrict__ dy, const T* __restrict__ x, const void* __restrict__ gammas,
    const void* __restrict__ betas, const float* __restrict__ means, const float* __restrict__ rstds,
    T* __restrict__ dx, Sums* channel_partials, Sums* group_partials, const Sums* group_sums, uint32_t tiles,
    uint32_t /*total_groups*/) {
    __shared__ Sums chunk_sums[SLAB_GROUPS][cluster_size];
    if (folded_workgroup() >= tiles) return;
    launch_dependents();
    const ClusterExchange exchange{};
    const Form form{FORM};
    const Affine affine{form, gammas, betas};
    const SlabPlace place(tile_of_workgroup(tiles));

    Vector held_dy[DEPTH];
    Vector held_x[DEPTH];
    const auto load = [&](int round) {
        place.load(dy, round, held_dy);
        place.load(x, round, held_x);
    };
    load(phase == Phase::apply ? ROUNDS - 1 : 0);
    if (TILES_AHEAD > 0 && folded_workgroup() + TILES_AHEAD < tiles) {
        const SlabPlace later(folded_workgroup() + TILES_AHEAD);
        later.prefetch(dy);
        later.prefetch(x);
    }
    float gamma[WIDTH];
    float beta[WIDTH];
    affine.load(place.channel(), gamma, beta);
    Saved saved[PARTS];
#pragma unroll
    for (int part = 0; part < PARTS; ++part)
        saved[part] = Saved::of(form, means, rstds, place.first_group + place.group_of(part));

    if constexpr (phase == Phase::apply) {
        wait_for_previous_launch();
    } else {
        Sums own[WIDTH] = {};
#pragma unroll 1
        for (int round = 0; round < ROUNDS; ++round) {
            if (round != 0) load(round);
#pragma unroll
            for (int at = 0; at < DEPTH * WIDTH; ++at) {
                const int i = at % WIDTH;
                const float normal = saved[i / part_size].normal(held_x[at / WIDTH][i]);
                own[i].add(through_activation(form, held_dy[at / WIDTH][i], normal, gamma[i], beta[i]),
                           normal);
            }
        }
        exchange.connect();
        merge_slab(own, affine, place, channel_partials, [&](int group, const Sums& sums) {
            if constexpr (phase == Phase::measure) {
                group_partials[(place.first_group + group) * CHUNKS + place.chunk] = sums;
            } else {
                for (int rank = 0; rank < cluster_size; ++rank)
                    exchange.send(chunk_sums[group][place.chunk], rank, sums);
            }
        });
        if constexpr (phase == Phase::measure) return;
        exchange.receive(chunk_sums);
    }

    Sums group_means[PARTS] = {};
#pragma unroll
    for (int part = 0; part < PARTS; ++part) {
        const int group = place.group_of(part);
#pragma unroll
        for (int rank = 0; rank < cluster_size; ++rank)
            group_means[part].add(phase == Phase::apply ? group_sums[place.first_group + group]
                                                        : chunk_sums[group][rank]);
        group_means[part] = group_means[part].times(1 / (float(SPATIAL) * GROUP_CHANNELS));
    }
#pragma unroll 1
    for (int round = ROUNDS - 1; round >= 0; --round) {
        if (round != ROUNDS - 1) load(round);
#pragma unroll
        for (int d = 0; d < DEPTH; ++d) {
            if (d >= unforeseen(place.count(round))) break;
            const Vector own_dy = afresh(held_dy[d], group_means[0].plain);
            const Vector own_x = afresh(held_x[d], group_means[0].plain);
            float values[WIDTH];
#pragma unroll
            for (int i = 0; i < WIDTH; ++i) {
                const Saved& group = saved[i / part_size];
                const float normal = group.normal(own_x[i]);
                const float g = through_activation(form, own_dy[i], normal, gamma[i], beta[i]) * gamma[i];
                values[i] = group.dx(form, g, normal, group_means[i / part_size]);
            }
            store_tile(dx + place.offset(round, d), values);
        }
    }
}
