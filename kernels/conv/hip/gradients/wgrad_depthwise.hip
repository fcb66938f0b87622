// Depthwise wgrad. A thread keeps every tap's sum for LANES channels in registers, and takes every PARTS-th
// run of RUN pixels in a line. It loads each input under a run once for all the taps of a filter's row.
// Neighbouring threads take what lies together in memory: channels, or else runs. Instruction issue bounds
// it.
#include "kernels/conv/hip/gradients/parts.hiph"
#include "kernels/conv/hip/span.hiph"

using Run = Span<Width, RUN>;

constexpr Index owners = filters / LANES;
constexpr Index runs = samples * Depth::out * Height::out * Run::tiles;

extern "C" __global__ void __launch_bounds__(THREADS)
    wgrad_depthwise(const T* __restrict__ x, const T* __restrict__ dy, float* __restrict__ partial) {
    if (thread_number() >= owners * PARTS) return;
    const Index filter = (channels_last ? thread_number() % owners : thread_number() / PARTS) * LANES;
    const Index part = channels_last ? thread_number() / owners : thread_number() % PARTS;

    float sums[taps][LANES] = {};
#pragma unroll 1
    for (Index run = part; run < runs; run += PARTS) {
        Position first = Position::of(run, Depth::out, Height::out, Run::tiles);
        first.w *= RUN;
        Packed<T, LANES> gradients[RUN];
#pragma unroll
        for (int output = 0; output < RUN; ++output) {
            gradients[output] =
                load_or_zero<LANES>(dy, y_offset({first.n, first.d, first.h, first.w + output}, filter),
                                    Run::has_output(first.w + output));
        }
#pragma unroll
        for (int line = 0; line < Depth::filter * Height::filter; ++line) {
            const Position start = first.input({0, line / Height::filter, line % Height::filter, 0});
            const bool is_inside = Depth::holds(start.d) && Height::holds(start.h);
            const Index offset = x_offset(start, filter / group_filters);
#pragma unroll
            for (int input = 0; input < Run::inputs; ++input) {
                if (!Run::is_read(input)) continue;
                const auto values = load_or_zero<LANES>(x, offset + input * (channels_last ? channels : 1),
                                                        is_inside && Width::holds(start.w + input));
#pragma unroll
                for (int index = 0; index < RUN * LANES; ++index) {
                    const int tap = Run::tap(input, index / LANES);
                    if (tap < 0) continue;
                    float& sum = sums[line * Width::filter + tap][index % LANES];
                    sum = fmaf(values[index % LANES], gradients[index / LANES][index % LANES], sum);
                }
            }
        }
    }
#pragma unroll
    for (int index = 0; index < LANES * taps; ++index)
        partial[part * dw_elements + filter * taps + index] = sums[index % taps][index / taps];
}
