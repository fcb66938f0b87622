// The backward pass of layer and RMS norm, on the row skeleton's tiling. The workgroups stay, and take tile
// after tile of rows, so each thread keeps to its columns: gamma, beta and its share of dgamma and dbeta live
// in registers. So does the next tile, which is loaded while this one is worked on. Memory bandwidth bounds
// it.
#include "kernels/common/dependent_launch.hiph"
#include "kernels/common/row_reduction.hiph"
#include "kernels/norm/hip/backward.hiph"

/// What lies outside the tensors is zeros, and adds nothing to any sum.
struct Tile {
    Vector dy[ROWS][DEPTH], x[ROWS][DEPTH];
    Saved saved[ROWS];
};

extern "C" __global__ __launch_bounds__(THREADS, RESIDENT) void backward(
    const T* __restrict__ dy, const T* __restrict__ x, const void* __restrict__ gammas,
    const void* __restrict__ betas, const float* __restrict__ means, const float* __restrict__ rstds,
    T* __restrict__ dx, Sums* channel_partials, Sums* row_partials, const Sums* row_sums, uint32_t workgroups,
    uint32_t total_rows) {
    if (folded_workgroup() >= workgroups) return;
    launch_dependents();
    const ClusterExchange exchange{};
    const Form form{FORM};
    const RowPlace place(folded_workgroup());
    const uint32_t row_step = workgroups / CHUNKS * teams * ROWS;
    const auto load = [&](uint32_t first_row) {
        Tile tile{};
#pragma unroll
        for (int row = 0; row < ROWS; ++row) {
            if (first_row + row >= total_rows) break;
            tile.saved[row] = Saved::of(form, means, rstds, first_row + row);
#pragma unroll
            for (int d = 0; d < DEPTH; ++d) {
                if (d >= place.own_vectors) break;
                tile.dy[row][d] = load_tile(dy + place.offset(first_row + row, d));
                tile.x[row][d] = load_tile(x + place.offset(first_row + row, d));
            }
        }
        return tile;
    };
    Tile next = load(place.first_row);

    float gamma[DEPTH][WIDTH] = {};
    float beta[DEPTH][WIDTH] = {};
#pragma unroll
    for (int d = 0; d < DEPTH; ++d) {
        if (d < place.own_vectors) Affine{form, gammas, betas}.load(place.column(d), gamma[d], beta[d]);
    }
    Sums channel_sums[DEPTH][WIDTH] = {};
    exchange.connect();

    // Every team takes as many turns, since all must reach the barriers.
    const uint32_t turns = (total_rows + row_step - 1) / row_step;
#pragma unroll 1
    for (uint32_t turn = 0; turn < turns; ++turn) {
        const uint32_t first_row = place.first_row + turn * row_step;
        const Tile tile = next;
        next = load(first_row + row_step);

        float g[ROWS][DEPTH][WIDTH];
        Sums sums[ROWS] = {};
#pragma unroll
        for (int row = 0; row < ROWS; ++row) {
#pragma unroll
            for (int at = 0; at < DEPTH * WIDTH; ++at) {
                const int d = at / WIDTH;
                const int i = at % WIDTH;
                const float normal = tile.saved[row].normal(tile.x[row][d][i]);
                const float term =
                    through_activation(form, tile.dy[row][d][i], normal, gamma[d][i], beta[d][i]);
                channel_sums[d][i].add(term, normal);
                g[row][d][i] = term * gamma[d][i];
                sums[row].add(g[row][d][i], normal);
            }
            if (!form.is_centred()) sums[row].plain = 0;
            sums[row] = phase == Phase::apply ? row_sums[min(first_row + row, total_rows - 1)]
                                              : sums[row].wave_merged<near_lanes>();
        }
        if constexpr (phase != Phase::apply) merge_team<2>(sums, place, exchange, turn);

#pragma unroll
        for (int row = 0; row < ROWS; ++row) {
            if (first_row + row >= total_rows) break;
            if constexpr (phase == Phase::measure) {
                if (place.lane == 0)
                    row_partials[int64_t{first_row + row} * CHUNKS + place.chunk] = sums[row];
                continue;
            }
            const Saved& saved = tile.saved[row];
            const Sums row_means = sums[row].times(1.0F / ROW_LENGTH);
#pragma unroll
            for (int d = 0; d < DEPTH; ++d) {
                if (d >= place.own_vectors) break;
                const Vector own = afresh(tile.x[row][d], row_means.weighted);
                float values[WIDTH];
#pragma unroll
                for (int i = 0; i < WIDTH; ++i)
                    values[i] = saved.dx(form, g[row][d][i], saved.normal(own[i]), row_means);
                store_tile(dx + place.offset(first_row + row, d), values);
            }
        }
    }

    if (phase == Phase::apply || !form.has_gamma()) return;
    // One run of stores, which the compiler makes as wide as it can.
    struct alignas(WIDTH > 1 ? 16 : 8) Run {
        Sums sums[WIDTH];
    };
#pragma unroll
    for (int d = 0; d < DEPTH; ++d) {
        if (d >= place.own_vectors) break;
        Run run;
#pragma unroll
        for (int i = 0; i < WIDTH; ++i)
            run.sums[i] = {channel_sums[d][i].weighted, form.writes_dbeta() ? channel_sums[d][i].plain : 0};
        *reinterpret_cast<Run*>(channel_partials + place.offset(place.first_row / ROWS, d)) = run;
    }
}
