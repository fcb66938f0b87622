// Normalisation + swish where each group is a row of consecutive elements. A team of LANES threads holds ROWS
// rows in registers, DEPTH vectors for each thread and row, so x is read once and the rows share their loads
// of gamma and beta. Shared memory holds only each wave's moments. A longer row is cut into CHUNKS, for the
// workgroups of a cluster or for a split reduction. Memory bandwidth bounds it.
#include "kernels/norm/hip/tile.hiph"

constexpr int teams = THREADS / LANES;
constexpr int near_lanes = LANES < wave_size ? LANES : wave_size;
constexpr int team_waves = LANES / near_lanes;
constexpr int column_step = LANES * WIDTH;
constexpr bool is_full = CHUNKS * DEPTH * column_step == ROW_LENGTH;

/// CHANNEL_RUN consecutive elements share a channel.
DEVICE uint32_t channel_of(uint32_t column) {
    const uint32_t channel = column / CHANNEL_RUN;
    return GROUP_CHANNELS * CHANNEL_RUN == ROW_LENGTH ? channel : channel % GROUP_CHANNELS;
}

/// Gamma or beta for the vector that starts at `column`.
DEVICE void load_affine(const float* from, int column, float (&values)[WIDTH]) {
    if constexpr (CHANNEL_RUN == 1 && GROUP_CHANNELS % WIDTH == 0) {
        load_floats(from + channel_of(column), values);
    } else {
#pragma unroll
        for (int i = 0; i < WIDTH; ++i)
            values[i] = from[channel_of(CHANNEL_RUN % WIDTH == 0 ? column : column + i)];
    }
}

/// Of the part of a row that this wave holds: `count` elements, `own_vectors` vectors of them in this thread.
DEVICE Moments wave_moments(const Vector (&held)[DEPTH], int own_vectors, float count) {
    float sum = 0;
#pragma unroll
    for (int i = 0; i < DEPTH * WIDTH; ++i) sum += held[i / WIDTH][i % WIDTH];
    const float mean = wave_sum<near_lanes>(sum) * fast_reciprocal(fmaxf(count, 1));
    float squares = 0;
#pragma unroll
    for (int i = 0; i < DEPTH * WIDTH; ++i) {
        const float deviation = afresh(held[i / WIDTH], mean)[i % WIDTH] - mean;
        if (i / WIDTH < own_vectors) squares += deviation * deviation;
    }
    return {count, mean, wave_sum<near_lanes>(squares)};
}

/// Merges the moments of all the waves that hold a row, in this workgroup and the rest of its cluster.
DEVICE void merge_waves(Moments (&moments)[ROWS], int rank) {
    constexpr int entries = cluster_size * team_waves;
    constexpr int merge_lanes = entries < near_lanes ? entries : near_lanes;
    __shared__ Moments shared[teams][ROWS][entries];
    auto& team = shared[threadIdx.x / LANES];
    const int lane = threadIdx.x % LANES;
    cluster_wait();
    if (lane % near_lanes < cluster_size) {
#pragma unroll
        for (int row = 0; row < ROWS; ++row)
            *in_rank(&team[row][rank * team_waves + lane / near_lanes], lane % near_lanes) = moments[row];
    }
    cluster_sync();
#pragma unroll
    for (int row = 0; row < ROWS; ++row) {
        Moments own = team[row][lane % merge_lanes];
#pragma unroll
        for (int more = merge_lanes; more < entries; more += merge_lanes)
            own.add(team[row][lane % merge_lanes + more]);
        moments[row] = wave_merge<merge_lanes>(own);
    }
}

extern "C" __global__ __launch_bounds__(THREADS, RESIDENT) void normalise(
    const T* __restrict__ x, const float* __restrict__ gammas, const float* __restrict__ betas,
    T* __restrict__ y, float* __restrict__ means, float* __restrict__ rstds, Moments* __restrict__ partials,
    uint32_t tiles, uint32_t total_rows, float eps) {
    if (folded_workgroup() >= tiles) return;
    cluster_arrive();
    const uint32_t tile = tile_of_workgroup(tiles);
    const int lane = threadIdx.x % LANES;
    const int chunk = tile % CHUNKS;
    const uint32_t first_row = (tile / CHUNKS * teams + threadIdx.x / LANES) * ROWS;
    const int first_column = chunk * DEPTH * column_step + lane * WIDTH;
    const int own_vectors =
        is_full ? DEPTH : min(DEPTH, (ROW_LENGTH - first_column + column_step - 1) / column_step);

    Vector held[ROWS][DEPTH] = {};
#pragma unroll
    for (int row = 0; row < ROWS; ++row) {
        const T* from = x + int64_t{min(first_row + row, total_rows - 1)} * ROW_LENGTH + first_column;
#pragma unroll
        for (int d = 0; d < DEPTH; ++d) {
            if (d < own_vectors) held[row][d] = load_x(from + d * column_step);
        }
    }

    float mean[ROWS];
    float rstd[ROWS];
    if constexpr (phase == Phase::apply) {
        mean[0] = means[first_row];
        rstd[0] = rstds[first_row];
    } else {
        const float count =
            is_full ? near_lanes * DEPTH * WIDTH : wave_sum<near_lanes>(max(own_vectors, 0) * WIDTH);
        Moments moments[ROWS];
#pragma unroll
        for (int row = 0; row < ROWS; ++row) moments[row] = wave_moments(held[row], own_vectors, count);
        if constexpr (cluster_size * team_waves > 1) merge_waves(moments, cluster_size > 1 ? chunk : 0);
        if constexpr (phase == Phase::measure) {
            if (lane == 0) partials[tile] = moments[0];
            return;
        }
#pragma unroll
        for (int row = 0; row < ROWS; ++row) {
            mean[row] = moments[row].mean;
            rstd[row] = moments[row].rstd(eps);
            if (lane == 0 && chunk == 0 && first_row + row < total_rows) {
                means[first_row + row] = mean[row];
                rstds[first_row + row] = rstd[row];
            }
        }
    }

    const int64_t first_channel = int64_t{first_row % GROUPS} * GROUP_CHANNELS;
#pragma unroll
    for (int d = 0; d < DEPTH; ++d) {
        if (d >= unforeseen(own_vectors)) return;
        const int column = first_column + d * column_step;
        float gamma[WIDTH];
        float beta[WIDTH];
        load_affine(gammas + first_channel, column, gamma);
        load_affine(betas + first_channel, column, beta);
#pragma unroll
        for (int row = 0; row < ROWS; ++row) {
            if (first_row + row >= total_rows) break;
            const float shift = -mean[row] * rstd[row];
            const Vector own = afresh(held[row][d], rstd[row]);
            float values[WIDTH];
#pragma unroll
            for (int i = 0; i < WIDTH; ++i)
                values[i] = swish((own[i] * rstd[row] + shift) * gamma[i] + beta[i]);
            store_y(y + int64_t{first_row + row} * ROW_LENGTH + column, values);
        }
    }
}
