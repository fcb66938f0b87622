// Depthwise wgrad as a stencil. A thread keeps every tap's sum for LANES channels in registers, and takes one
// tile of TILE_D x TILE_H x TILE_W outputs after another. It reads each input under a tile once, through the
// cache. A workgroup is ACROSS such sets of channels on WAYS neighbouring tiles, and adds its ways up into
// one part. Neighbouring threads take what lies together in memory. With 27 taps instruction issue bounds it.
#include "kernels/conv/hip/gradients/parts.hiph"
#include "kernels/conv/hip/span.hiph"

using SpanD = Span<Depth, TILE_D>;
using SpanH = Span<Height, TILE_H>;
using SpanW = Span<Width, TILE_W>;

constexpr Index tiles = samples * SpanD::tiles * SpanH::tiles * SpanW::tiles;
constexpr Index blocks = ceil_div(filters, ACROSS* LANES);
constexpr int plane_outputs = TILE_H * TILE_W;

using Lanes = Packed<T, LANES>;
using Sums = float[LANES * taps];

/// Adds the products of one input with the outputs of a plane that read it.
DEVICE void add_input(Sums& sums, Lanes input, int h, int w, int tap_d,
                      const Lanes (&gradients)[plane_outputs]) {
#pragma unroll
    for (int output = 0; output < plane_outputs; ++output) {
        const int tap_h = SpanH::tap(h, output / TILE_W);
        const int tap_w = SpanW::tap(w, output % TILE_W);
        if (tap_h < 0 || tap_w < 0) continue;
#pragma unroll
        for (int lane = 0; lane < LANES; ++lane) {
            float& sum = sums[lane * taps + (tap_d * Height::filter + tap_h) * Width::filter + tap_w];
            sum = fmaf(input[lane], gradients[output][lane], sum);
        }
    }
}

DEVICE void add_tile(Sums& sums, const T* x, const T* dy, Position output, Index filter) {
    const Position input = output.input();
    const T* first_x = x + x_offset(input, filter / group_filters);
    const T* first_dy = dy + y_offset(output, filter);
    Lanes gradients[TILE_D][plane_outputs];
#pragma unroll
    for (int d = 0; d < SpanD::inputs; ++d) {
        if (d % Depth::stride == 0 && d / Depth::stride < TILE_D) {
#pragma unroll
            for (int index = 0; index < plane_outputs; ++index) {
                const Position shift{0, d / Depth::stride, index / TILE_W, index % TILE_W};
                gradients[shift.d][index] = load_or_zero<LANES>(first_dy, y_offset(shift, 0),
                                                                SpanD::has_output(output.d + shift.d) &&
                                                                    SpanH::has_output(output.h + shift.h) &&
                                                                    SpanW::has_output(output.w + shift.w));
            }
        }
        Lanes inputs[SpanH::inputs * SpanW::inputs];
#pragma unroll
        for (int index = 0; index < SpanH::inputs * SpanW::inputs; ++index) {
            const Position shift{0, d, index / SpanW::inputs, index % SpanW::inputs};
            const bool inside = Position{0, input.d + d, input.h + shift.h, input.w + shift.w}.is_inside();
            inputs[index] = load_or_zero<LANES>(first_x, x_offset(shift, 0), inside);
        }
#pragma unroll
        for (int index = 0; index < SpanH::inputs * SpanW::inputs; ++index) {
#pragma unroll
            for (int out_d = 0; out_d < TILE_D; ++out_d) {
                const int tap_d = SpanD::tap(d, out_d);
                if (tap_d >= 0)
                    add_input(sums, inputs[index], index / SpanW::inputs, index % SpanW::inputs, tap_d,
                              gradients[out_d]);
            }
        }
    }
}

/// Adds up the workgroup's ways. `to` is at its first filter, and has room for `count` sums.
DEVICE void store_part(float* to, Index count, const Sums& sums, int across, int way) {
    // Sums of each thread at a time. An odd count spreads the threads over the banks.
    constexpr int most = 8192 / THREADS - 1;
    constexpr int batch = (LANES * taps < most ? LANES * taps : most) | 1;
    __shared__ float shared[WAYS][ACROSS * batch];
#pragma unroll
    for (int first = 0; first < LANES * taps; first += batch) {
        if (first > 0) __syncthreads();
#pragma unroll
        for (int index = 0; index < batch && first + index < LANES * taps; ++index)
            shared[way][across * batch + index] = sums[first + index];
        __syncthreads();
#pragma unroll 1
        for (int index = threadIdx.x; index < ACROSS * batch; index += THREADS) {
            const int own = first + index % batch;
            const int place = index / batch * LANES * taps + own;
            if (own >= LANES * taps || place >= count) continue;
            float total = 0;
#pragma unroll 8
            for (int other = 0; other < WAYS; ++other) total += shared[other][index];
            to[place] = total;
        }
    }
}

extern "C" __global__ void __launch_bounds__(THREADS, 1)
    wgrad_depthwise(const T* __restrict__ x, const T* __restrict__ dy, float* __restrict__ partial) {
    launch_dependents();
    const Index part = folded_workgroup() / blocks;
    if (part >= PARTS) return;
    const Index first_filter = folded_workgroup() % blocks * ACROSS * LANES;
    const int across = channels_last ? threadIdx.x % ACROSS : threadIdx.x / WAYS;
    const int way = channels_last ? threadIdx.x / ACROSS : threadIdx.x % WAYS;
    const Index filter = first_filter + across * LANES;

    Sums sums = {};
#pragma unroll 1
    for (Index tile = part * WAYS + way; tile < tiles && filter < filters; tile += PARTS * WAYS) {
        const Position at = Position::of(tile, SpanD::tiles, SpanH::tiles, SpanW::tiles);
        add_tile(sums, x, dy, {at.n, at.d * TILE_D, at.h * TILE_H, at.w * TILE_W}, filter);
    }
    store_part(partial + part * dw_elements + first_filter * taps, (filters - first_filter) * taps, sums,
               across, way);
}
