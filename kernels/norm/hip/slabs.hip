// Group normalisation + swish with channels last. A workgroup takes a slab of whole groups, ACROSS vectors
// wide. Each thread keeps to one vector of channels, and holds it in registers at DEPTH positions at a time.
// The last of its ROUNDS is read once, and earlier ones again from the cache. A vector may straddle groups:
// it is cut into PARTS that do not, whose moments meet in shared memory. The positions are cut into CHUNKS,
// for the workgroups of a cluster or for a split reduction. Memory bandwidth bounds it.
#include "kernels/norm/hip/tile.hiph"

constexpr int channels = GROUPS * GROUP_CHANNELS;
constexpr int slabs = GROUPS / SLAB_GROUPS;
constexpr int part_size = WIDTH / PARTS;
constexpr int group_parts = GROUP_CHANNELS / part_size;
constexpr int steps = ROUNDS * DEPTH;
constexpr bool is_full = CHUNKS * steps * DOWN == SPATIAL;

/// How many of its `steps` positions exist, for a thread whose first is `position`.
DEVICE int positions_from(int position) {
    return is_full ? steps : min(steps, max(SPATIAL - position + DOWN - 1, 0) / DOWN);
}

/// One round of a thread's positions, of which the first `count` exist.
struct Held {
    Vector vectors[DEPTH];
    int count;

    DEVICE void load(const T* x, int positions, int round) {
        count = is_full && ACROSS * DOWN == THREADS ? DEPTH : positions - round * DEPTH;
#pragma unroll
        for (int d = 0; d < DEPTH; ++d)
            vectors[d] = d < count ? load_x(x + (round * DEPTH + d) * DOWN * channels) : Vector{};
    }

    DEVICE Moments moments(int part) const {
        const float size = max(0, min(DEPTH, count)) * part_size;
        float sum = 0;
#pragma unroll
        for (int i = 0; i < DEPTH * part_size; ++i)
            sum += vectors[i / part_size][part * part_size + i % part_size];
        const float mean = sum * fast_reciprocal(fmaxf(size, 1));
        float squares = 0;
#pragma unroll
        for (int i = 0; i < DEPTH * part_size; ++i) {
            const float deviation =
                afresh(vectors[i / part_size], mean)[part * part_size + i % part_size] - mean;
            if (i / part_size < count) squares += deviation * deviation;
        }
        return {size, mean, squares};
    }
};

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
        own = wave_merge<MERGE_LANES>(own);
        if (threadIdx.x % MERGE_LANES == 0 && group < SLAB_GROUPS) use(group, own);
    }
}

extern "C" __global__ __launch_bounds__(THREADS, RESIDENT) void normalise(
    const T* __restrict__ x, const float* __restrict__ gammas, const float* __restrict__ betas,
    T* __restrict__ y, float* __restrict__ means, float* __restrict__ rstds, Moments* __restrict__ partials,
    uint32_t tiles, uint32_t /*total_groups*/, float eps) {
    __shared__ float2 parts[DOWN * ACROSS * PARTS];  // Mean and squares; the count follows from the place.
    __shared__ Moments chunk_moments[SLAB_GROUPS][cluster_size];
    __shared__ float2 statistics[SLAB_GROUPS];  // Mean and rstd.
    if (folded_workgroup() >= tiles) return;
    cluster_arrive();
    // Neighbouring workgroups share a cluster if there is one, and otherwise the same positions.
    const uint32_t tile = tile_of_workgroup(tiles);
    const int slab = tile / cluster_size % slabs;
    const int chunk = (cluster_size > 1 ? tile : tile / slabs) % CHUNKS;
    const int64_t sample = tile / slabs / CHUNKS;
    const int64_t first_group = sample * GROUPS + slab * SLAB_GROUPS;
    const uint32_t slab_channel = threadIdx.x % ACROSS * WIDTH;
    const int channel = slab * SLAB_GROUPS * GROUP_CHANNELS + slab_channel;
    const int first_position = chunk * steps * DOWN;
    const int position = first_position + threadIdx.x / ACROSS;
    const bool is_working = ACROSS * DOWN == THREADS || threadIdx.x < ACROSS * DOWN;
    const int positions = is_working ? positions_from(position) : 0;
    const int64_t start = (sample * SPATIAL + position) * channels + channel;

    const auto publish = [&](int group, const Moments& moments) {
        statistics[group] = make_float2(moments.mean, moments.rstd(eps));
        if (chunk != 0) return;
        means[first_group + group] = moments.mean;
        rstds[first_group + group] = moments.rstd(eps);
    };

    Held held;
    if constexpr (phase == Phase::apply) {
        held.load(x + start, positions, ROUNDS - 1);
        if constexpr (MERGES_LATE) {
            merge_chunks(partials + first_group * CHUNKS, publish);
            __syncthreads();
        }
    } else {
        Moments own[PARTS] = {};
#pragma unroll 1
        for (int round = 0; round < ROUNDS; ++round) {
            held.load(x + start, positions, round);
#pragma unroll
            for (int part = 0; part < PARTS; ++part) {
                if constexpr (ROUNDS == 1) {
                    own[part] = held.moments(part);
                } else {
                    own[part].add(held.moments(part));
                }
            }
        }
#pragma unroll
        for (int part = 0; part < PARTS; ++part) {
            if (is_working)
                parts[threadIdx.x * PARTS + part] = make_float2(own[part].mean, own[part].squares);
        }
        __syncthreads();
        if constexpr (phase == Phase::measure) {
            merge_parts(parts, first_position, [&](int group, const Moments& moments) {
                partials[(first_group + group) * CHUNKS + chunk] = moments;
            });
            return;
        }
        if constexpr (cluster_size == 1) {
            merge_parts(parts, 0, publish);
        } else {
            cluster_wait();
            merge_parts(parts, first_position, [&](int group, const Moments& moments) {
                for (int rank = 0; rank < cluster_size; ++rank)
                    *in_rank(&chunk_moments[group][chunk], rank) = moments;
            });
            cluster_sync();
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
    load_floats(gammas + channel, scale);
    load_floats(betas + channel, shift);
#pragma unroll
    for (int i = 0; i < WIDTH; ++i) {
        const int group = (slab_channel + i / part_size * part_size) / GROUP_CHANNELS;
        const float2 own = phase == Phase::apply && !MERGES_LATE
                               ? make_float2(means[first_group + group], rstds[first_group + group])
                               : statistics[group];
        scale[i] *= own.y;
        shift[i] -= own.x * scale[i];
    }
#pragma unroll 1
    for (int round = ROUNDS - 1; round >= 0; --round) {
        if (round != ROUNDS - 1) held.load(x + start, positions, round);
#pragma unroll
        for (int d = 0; d < DEPTH; ++d) {
            if (d >= unforeseen(held.count)) break;
            const Vector own = afresh(held.vectors[d], scale[0]);
            float values[WIDTH];
#pragma unroll
            for (int i = 0; i < WIDTH; ++i) values[i] = swish(own[i] * scale[i] + shift[i]);
            store_y(y + start + (round * DEPTH + d) * DOWN * channels, values);
        }
    }
}
