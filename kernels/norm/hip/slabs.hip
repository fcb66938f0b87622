// Group normalisation with channels last, in slabs. Each thread takes the moments of its parts, and these
// meet in shared memory. Memory bandwidth bounds it.
#include "kernels/norm/hip/common.hiph"
#include "kernels/norm/hip/slab.hiph"

constexpr int group_parts = GROUP_CHANNELS / part_size;

/// Of one part of the first `count` vectors.
DEVICE Moments moments_of(const Vector (&held)[DEPTH], int count, int part) {
    const float size = max(0, min(DEPTH, count)) * part_size;
    float sum = 0;
#pragma unroll
    for (int i = 0; i < DEPTH * part_size; ++i) sum += held[i / part_size][part * part_size + i % part_size];
    const float mean = sum * fast_reciprocal(fmaxf(size, 1));
    float squares = 0;
#pragma unroll
    for (int i = 0; i < DEPTH * part_size; ++i) {
        const float deviation = afresh(held[i / part_size], mean)[part * part_size + i % part_size] - mean;
        if (i / part_size < count) squares += deviation * deviation;
    }
    return {size, mean, squares};
}

/// Merges the workgroup's parts, MERGE_LANES threads to a group. One of those calls `use(group, moments)`.
template <typename Use>
DEVICE void merge_parts(const float2* parts, int first_position, Use use) {
    for (int first = 0; first < SLAB_GROUPS; first += THREADS / MERGE_LANES) {
        const int group = first + threadIdx.x / MERGE_LANES;
        const auto sum_of = [&](auto term) {
            const uint32_t items = group < SLAB_GROUPS ? DOWN * group_parts : 0;
            float sum = 0;
#pragma unroll 4
            for (uint32_t item = threadIdx.x % MERGE_LANES; item < items; item += MERGE_LANES) {
                const int row = item / group_parts;
                const float2 part = parts[row * ACROSS * PARTS + group * group_parts + item % group_parts];
                sum += term(Moments{float(positions_from(first_position + row) * part_size), part.x, part.y});
            }
            return wave_sum<MERGE_LANES>(sum);
        };
        const float count = float(max(0, min(steps * DOWN, SPATIAL - first_position))) * GROUP_CHANNELS;
        const float mean = sum_of([](const Moments& part) { return part.count * part.mean; }) *
                           fast_reciprocal(fmaxf(count, 1));
        const float squares = sum_of([&](const Moments& part) {
            return part.squares + part.count * (part.mean - mean) * (part.mean - mean);
        });
        if (threadIdx.x % MERGE_LANES == 0 && group < SLAB_GROUPS) use(group, Moments{count, mean, squares});
    }
}

/// The same for the moments that the first pass left for each chunk of the slab's groups.
template <typename Use>
DEVICE void merge_chunks(const Moments* partials, Use use) {
    for (int first = 0; first < SLAB_GROUPS; first += THREADS / MERGE_LANES) {
        const int group = first + threadIdx.x / MERGE_LANES;
        Moments own{};
#pragma unroll 4
        for (int chunk = threadIdx.x % MERGE_LANES; chunk < CHUNKS; chunk += MERGE_LANES)
            own.add(partials[min(group, SLAB_GROUPS - 1) * CHUNKS + chunk]);
        own = own.wave_merged<MERGE_LANES>();
        if (threadIdx.x % MERGE_LANES == 0 && group < SLAB_GROUPS) use(group, own);
    }
}

extern "C" __global__ __launch_bounds__(THREADS, RESIDENT) void normalise(
    const T* __restrict__ x, const void* __restrict__ gammas, const void* __restrict__ betas,
    T* __restrict__ y, float* __restrict__ means, float* __restrict__ rstds, Moments* __restrict__ partials,
    uint32_t tiles, uint32_t /*total_groups*/, float eps) {
    __shared__ float2 parts[DOWN * ACROSS * PARTS];  // Mean and squares; the count follows from the place.
    __shared__ Moments chunk_moments[SLAB_GROUPS][cluster_size];
    __shared__ float2 statistics[SLAB_GROUPS];  // Mean and rstd.
    if (folded_workgroup() >= tiles) return;
    const ClusterExchange exchange{};
    const Form form{FORM};
    const SlabPlace place(tile_of_workgroup(tiles));

    const auto publish = [&](int group, const Moments& moments) {
        statistics[group] = make_float2(moments.mean, moments.rstd(eps));
        if (place.chunk != 0) return;
        means[place.first_group + group] = moments.mean;
        rstds[place.first_group + group] = moments.rstd(eps);
    };

    Vector held[DEPTH];
    if constexpr (phase == Phase::apply) {
        place.load(x, ROUNDS - 1, held);
        if constexpr (MERGES_LATE) {
            merge_chunks(partials + place.first_group * CHUNKS, publish);
            __syncthreads();
        }
    } else {
        Moments own[PARTS] = {};
#pragma unroll 1
        for (int round = 0; round < ROUNDS; ++round) {
            place.load(x, round, held);
#pragma unroll
            for (int part = 0; part < PARTS; ++part) {
                if constexpr (ROUNDS == 1) {
                    own[part] = moments_of(held, place.count(round), part);
                } else {
                    own[part].add(moments_of(held, place.count(round), part));
                }
            }
        }
#pragma unroll
        for (int part = 0; part < PARTS; ++part) {
            if (place.is_working)
                parts[threadIdx.x * PARTS + part] = make_float2(own[part].mean, own[part].squares);
        }
        __syncthreads();
        if constexpr (phase == Phase::measure) {
            merge_parts(parts, place.first_position, [&](int group, const Moments& moments) {
                partials[(place.first_group + group) * CHUNKS + place.chunk] = moments;
            });
            return;
        }
        if constexpr (cluster_size == 1) {
            merge_parts(parts, 0, publish);
        } else {
            exchange.connect();
            merge_parts(parts, place.first_position, [&](int group, const Moments& moments) {
                for (int rank = 0; rank < cluster_size; ++rank)
                    exchange.send(chunk_moments[group][place.chunk], rank, moments);
            });
            exchange.receive(chunk_moments);
            for (int group = threadIdx.x; group < SLAB_GROUPS; group += THREADS) {
                Moments all = chunk_moments[group][0];
                for (int rank = 1; rank < cluster_size; ++rank) all.add(chunk_moments[group][rank]);
                publish(group, all);
            }
        }
        __syncthreads();
    }

    float scale[WIDTH];
    float shift[WIDTH];
    Affine{form, gammas, betas}.load(place.channel(), scale, shift);
#pragma unroll
    for (int i = 0; i < WIDTH; ++i) {
        const int group = place.group_of(i / part_size);
        const float2 own =
            phase == Phase::apply && !MERGES_LATE
                ? make_float2(means[place.first_group + group], rstds[place.first_group + group])
                : statistics[group];
        scale[i] *= own.y;
        shift[i] -= own.x * scale[i];
    }
#pragma unroll 1
    for (int round = ROUNDS - 1; round >= 0; --round) {
        if (round != ROUNDS - 1) place.load(x, round, held);
#pragma unroll
        for (int d = 0; d < DEPTH; ++d) {
            if (d >= unforeseen(place.count(round))) break;
            const Vector own = afresh(held[d], scale[0]);
            float values[WIDTH];
#pragma unroll
            for (int i = 0; i < WIDTH; ++i) values[i] = activate(form, own[i] * scale[i] + shift[i]);
            store_tile(y + place.offset(round, d), values);
        }
    }
}
