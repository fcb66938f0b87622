// Group normalisation + swish with channels last. A workgroup takes a slab of whole groups, ACROSS vectors
// wide. Each thread keeps to one vector of channels, and holds it in registers at DEPTH positions, so x is
// read once. A vector may straddle groups: it is cut into PARTS that do not, whose moments meet in shared
// memory. More positions than fit are cut into CHUNKS, for the workgroups of a cluster or for a split
// reduction. Memory bandwidth bounds it.
#include "kernels/norm/hip/tile.hiph"

constexpr int channels = GROUPS * GROUP_CHANNELS;
constexpr int slabs = GROUPS / SLAB_GROUPS;
constexpr int part_size = WIDTH / PARTS;
constexpr int group_parts = GROUP_CHANNELS / part_size;

/// How many of its DEPTH positions exist, for a thread whose first is `position`.
DEVICE int positions_from(int position) {
    return CHUNKS * DEPTH * DOWN == SPATIAL ? DEPTH
                                            : max(0, min(DEPTH, (SPATIAL - position + DOWN - 1) / DOWN));
}

/// The mean and the squared deviations of one part, over this thread's positions.
DEVICE float2 part_moments(const Vector (&held)[DEPTH], int part, int positions) {
    float sum = 0;
#pragma unroll
    for (int i = 0; i < DEPTH * part_size; ++i) sum += held[i / part_size][part * part_size + i % part_size];
    const float mean = sum * fast_reciprocal(max(positions * part_size, 1));
    float squares = 0;
#pragma unroll
    for (int i = 0; i < DEPTH * part_size; ++i) {
        const float deviation = afresh(held[i / part_size], mean)[part * part_size + i % part_size] - mean;
        if (i / part_size < positions) squares += deviation * deviation;
    }
    return make_float2(mean, squares);
}

/// Merges the workgroup's parts, MERGE_LANES threads to a group. One of those calls `use(group, moments)`.
template <typename Use>
DEVICE void merge_parts(const float2* parts, int first_position, Use use) {
    for (int first = 0; first < SLAB_GROUPS; first += THREADS / MERGE_LANES) {
        const int group = first + threadIdx.x / MERGE_LANES;
        const uint32_t items = group < SLAB_GROUPS ? DOWN * group_parts : 0;
        Moments own{};
#pragma unroll 4
        for (uint32_t item = threadIdx.x % MERGE_LANES; item < items; item += MERGE_LANES) {
            const int row = item / group_parts;
            const float2 part = parts[row * ACROSS * PARTS + group * group_parts + item % group_parts];
            own.add({float(positions_from(first_position + row) * part_size), part.x, part.y});
        }
        const Moments all = wave_merge<MERGE_LANES>(own);
        if (threadIdx.x % MERGE_LANES == 0 && group < SLAB_GROUPS) use(group, all);
    }
}

extern "C" __global__ __launch_bounds__(THREADS, RESIDENT) void normalise(
    const T* __restrict__ x, const float* __restrict__ gammas, const float* __restrict__ betas,
    T* __restrict__ y, float* __restrict__ means, float* __restrict__ rstds, Moments* __restrict__ partials,
    int64_t tiles, int64_t /*total_groups*/, float eps) {
    __shared__ float2 parts[DOWN * ACROSS * PARTS];  // The count follows from the place.
    __shared__ Moments chunk_moments[SLAB_GROUPS][cluster_size];
    __shared__ float2 statistics[SLAB_GROUPS];  // Mean and rstd.
    if (folded_workgroup() >= tiles) return;
    cluster_arrive();
    // Neighbouring workgroups share a cluster if there is one, and otherwise the same positions.
    const uint64_t tile = tile_of_workgroup(tiles);
    const int slab = tile / cluster_size % slabs;
    const int chunk = (cluster_size > 1 ? tile : tile / slabs) % CHUNKS;
    const int64_t sample = tile / slabs / CHUNKS;
    const int64_t first_group = sample * GROUPS + slab * SLAB_GROUPS;
    const uint32_t slab_channel = threadIdx.x % ACROSS * WIDTH;
    const int channel = slab * SLAB_GROUPS * GROUP_CHANNELS + slab_channel;
    const int position = chunk * DEPTH * DOWN + threadIdx.x / ACROSS;
    const bool is_working = ACROSS * DOWN == THREADS || threadIdx.x < ACROSS * DOWN;
    const int positions = is_working ? positions_from(position) : 0;
    const int64_t start = (sample * SPATIAL + position) * channels + channel;

    Vector held[DEPTH] = {};
#pragma unroll
    for (int d = 0; d < DEPTH; ++d) {
        if (d < positions) held[d] = load_x(x + start + d * DOWN * channels);
    }

    if constexpr (phase != Phase::apply) {
#pragma unroll
        for (int part = 0; part < PARTS; ++part) {
            if (is_working) parts[threadIdx.x * PARTS + part] = part_moments(held, part, positions);
        }
        __syncthreads();
        if constexpr (phase == Phase::measure) {
            merge_parts(parts, chunk * DEPTH * DOWN, [&](int group, const Moments& moments) {
                partials[(first_group + group) * CHUNKS + chunk] = moments;
            });
            return;
        }
        const auto publish = [&](int group, const Moments& moments) {
            statistics[group] = make_float2(moments.mean, moments.rstd(eps));
            if (chunk != 0) return;
            means[first_group + group] = moments.mean;
            rstds[first_group + group] = moments.rstd(eps);
        };
        if constexpr (cluster_size == 1) {
            merge_parts(parts, 0, publish);
        } else {
            cluster_wait();
            merge_parts(parts, chunk * DEPTH * DOWN, [&](int group, const Moments& moments) {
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
        const float2 own = phase == Phase::apply
                               ? make_float2(means[first_group + group], rstds[first_group + group])
                               : statistics[group];
        scale[i] *= own.y;
        shift[i] -= own.x * scale[i];
    }
#pragma unroll
    for (int d = 0; d < DEPTH; ++d) {
        if (d >= unforeseen(positions)) return;
        float values[WIDTH];
#pragma unroll
        for (int i = 0; i < WIDTH; ++i) values[i] = swish(afresh(held[d], scale[0])[i] * scale[i] + shift[i]);
        store_y(y + start + d * DOWN * channels, values);
    }
}
