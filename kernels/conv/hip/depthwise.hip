// Depthwise convolution as a stencil. A thread keeps the weights of LANES channels in registers, and makes
// TILE_D x TILE_H x TILE_W outputs of each. It reads every input row under the tile once, through the cache,
// and adds it to all the outputs that use it; a plane is stored as soon as it is complete. Neighbouring
// threads take what is neighbouring in memory. With 27 taps the FMA rate bounds it about as much as memory
// does.
#include "kernels/conv/hip/span.hiph"

using SpanD = Span<Depth, TILE_D>;
using SpanH = Span<Height, TILE_H>;
using SpanW = Span<Width, TILE_W>;

constexpr Index lane_groups = filters / LANES;
constexpr Index sample_tiles = SpanD::tiles * SpanH::tiles * SpanW::tiles;

// With channels first, rows are read and written in aligned vectors. A row starts `lead` elements into one.
constexpr int x_width = channels_last ? 1 : widest_dividing(Width::in, TILE_W < 4 ? TILE_W : 4);
constexpr int y_width = channels_last ? 1 : widest_dividing(Width::out, TILE_W < 4 ? TILE_W : 4);
constexpr int lead = (x_width - Width::pad % x_width) % x_width;
constexpr int row_vectors = ceil_div(lead + SpanW::inputs, x_width);

using Row = Packed<T, x_width * LANES>[row_vectors];
using Plane = float[TILE_H][TILE_W][LANES];

DEVICE void add_row(Plane& sums, const Row& row, int h, const float (*weights)[LANES]) {
#pragma unroll
    for (int out_h = 0; out_h < TILE_H; ++out_h) {
        const int tap_h = SpanH::tap(h, out_h);
        if (tap_h < 0) continue;
#pragma unroll
        for (int tap_w = 0; tap_w < Width::filter; ++tap_w) {
#pragma unroll
            for (int index = 0; index < TILE_W * LANES; ++index) {
                const int lane = index % LANES;
                const int at = lead + index / LANES * Width::stride + tap_w * Width::dilation;
                float& sum = sums[out_h][index / LANES][lane];
                sum = fmaf(row[at / x_width][at % x_width + lane],
                           weights[tap_h * Width::filter + tap_w][lane], sum);
            }
        }
    }
}

DEVICE void store_plane(T* first, Position corner, const Plane& sums) {
#pragma unroll
    for (int index = 0; index < TILE_H * TILE_W; index += y_width) {
        const Position shift{0, 0, index / TILE_W, index % TILE_W};
        if (!SpanH::has_output(corner.h + shift.h) || !SpanW::has_output(corner.w + shift.w)) continue;
        float values[y_width * LANES];
#pragma unroll
        for (int v = 0; v < y_width * LANES; ++v) values[v] = sums[shift.h][shift.w + v / LANES][v % LANES];
        store_floats(first + y_offset(shift, 0), values);
    }
}

extern "C" __global__ void __launch_bounds__(THREADS)
    depthwise(const T* __restrict__ x, const T* __restrict__ w, const T* __restrict__ bias,
              T* __restrict__ y) {
    const Index thread = thread_number();
    const Index n = thread / (lane_groups * sample_tiles);
    if (n >= samples) return;
    const Index filter = (channels_last ? thread : thread / sample_tiles) % lane_groups * LANES;
    const Position tile =
        Position::of(channels_last ? thread / lane_groups : thread, SpanD::tiles, SpanH::tiles, SpanW::tiles);
    const Position output{n, tile.d * TILE_D, tile.h * TILE_H, tile.w * TILE_W};
    Position input = output.input();
    input.w -= lead;
    const T* first_x = x + x_offset(input, filter / group_filters);
    T* first_y = y + y_offset(output, filter);

    float weights[taps][LANES];
#pragma unroll
    for (int index = 0; index < taps * LANES; ++index) {
        weights[index % taps][index / taps] = float(w[filter * taps + index]);
    }
    Plane sums[TILE_D];
#pragma unroll
    for (int index = 0; index < TILE_D * TILE_H * TILE_W * LANES; ++index) {
        const int at = index / LANES;
        sums[at / (TILE_H * TILE_W)][at / TILE_W % TILE_H][at % TILE_W][index % LANES] =
            bias_of(bias, filter + index % LANES);
    }

#pragma unroll
    for (int d = 0; d < SpanD::inputs; ++d) {
        Row rows[SpanH::inputs];
#pragma unroll
        for (int index = 0; index < SpanH::inputs * row_vectors; ++index) {
            const Position shift{0, d, index / row_vectors, index % row_vectors * x_width};
            const bool inside = Position{0, input.d + d, input.h + shift.h, input.w + shift.w}.is_inside();
            rows[shift.h][index % row_vectors] =
                load_or_zero<x_width * LANES>(first_x, x_offset(shift, 0), inside);
        }
#pragma unroll
        for (int out_d = 0; out_d < TILE_D; ++out_d) {
            const int tap_d = SpanD::tap(d, out_d);
            if (tap_d < 0) continue;
#pragma unroll
            for (int h = 0; h < SpanH::inputs; ++h) {
                add_row(sums[out_d], rows[h], h, weights + tap_d * Height::filter * Width::filter);
            }
            if (tap_d == Depth::filter - 1 && SpanD::has_output(output.d + out_d)) {
                store_plane(first_y + y_offset({0, out_d, 0, 0}, 0), output, sums[out_d]);
            }
        }
    }
}
