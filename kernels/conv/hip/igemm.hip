// Implicit GEMM on the FMA units. A workgroup makes TILE_PIXELS x TILE_FILTERS outputs of one group, and a
// thread keeps THREAD_PIXELS x THREAD_FILTERS of them in registers. The reduction runs in the weights' own
// order, 16 terms a step. Shared memory holds two steps as floats; the next is fetched into registers while
// this one is multiplied. The FMA rate bounds it.
#include "kernels/conv/hip/register_tile.hiph"
#include "kernels/conv/hip/shape.hiph"

constexpr int step_terms = 16;
constexpr Index steps = ceil_div(reduction, step_terms);
constexpr Index filter_tiles = ceil_div(group_filters, TILE_FILTERS);

/// One thread's part in copying a step of `rows` rows to shared memory, `width` terms at a time. Threads run
/// along the terms, or along the rows where those are neighbours in memory.
template <int rows, int width, bool along_terms>
struct Fetch {
    static constexpr int across = step_terms / width;
    static constexpr int count = ceil_div(rows * across, THREADS);
    using Shared = float[step_terms][rows + 4];

    Packed<T, width> values[count];

    DEVICE static int row(int index) {
        const int thread = threadIdx.x;
        return along_terms ? thread / across + index * (THREADS / across) : thread % rows;
    }

    DEVICE static int term(int index) {
        const int thread = threadIdx.x;
        return (along_terms ? thread % across : thread / rows + index * (THREADS / rows)) * width;
    }

    DEVICE static bool takes_part(int index) { return rows * across % THREADS == 0 || row(index) < rows; }

    DEVICE void store(Shared& to) const {
#pragma unroll
        for (int index = 0; index < count; ++index) {
            if (!takes_part(index)) continue;
#pragma unroll
            for (int i = 0; i < width; ++i) to[term(index) + i][row(index)] = values[index][i];
        }
    }
};

constexpr int x_width = channels_last && group_channels % 4 == 0 ? 4 : 1;
constexpr int w_width = reduction % 4 == 0 ? 4 : 1;
using FetchX = Fetch<TILE_PIXELS, x_width, x_width == 4>;
using FetchW = Fetch<TILE_FILTERS, w_width, true>;

DEVICE bool is_term(Index term) {
    return reduction % step_terms == 0 || term < reduction;
}

/// A thread's outputs, with the axis that is contiguous in y as the columns.
constexpr int thread_rows = channels_last ? THREAD_PIXELS : THREAD_FILTERS;
constexpr int thread_columns = channels_last ? THREAD_FILTERS : THREAD_PIXELS;
constexpr int threads_across = (channels_last ? TILE_FILTERS : TILE_PIXELS) / thread_columns;
constexpr int row_gap = THREADS / threads_across * 4;
constexpr int column_gap = threads_across * 4;
constexpr int y_width = (channels_last ? group_filters : out_positions) % 4 == 0 ? 4 : 1;

extern "C" __global__ void __launch_bounds__(THREADS, 2)
    igemm(const T* __restrict__ x, const T* __restrict__ w, const T* __restrict__ bias, T* __restrict__ y) {
    alignas(16) __shared__ FetchX::Shared shared_x[2];
    alignas(16) __shared__ FetchW::Shared shared_w[2];

    const auto workgroup = static_cast<Index>(folded_workgroup());
    const Index first_filter = workgroup % filter_tiles * TILE_FILTERS;
    const Index group = workgroup / filter_tiles % groups;
    const Index first_pixel = workgroup / (filter_tiles * groups) * TILE_PIXELS;
    if (first_pixel >= pixels) return;

    // Rows past the end repeat the last one, and are not stored.
    Position corners[FetchX::count];
    Index corner_offsets[FetchX::count];
#pragma unroll
    for (int index = 0; index < FetchX::count; ++index) {
        corners[index] = Position::of_pixel(min(first_pixel + FetchX::row(index), pixels - 1)).input();
        corner_offsets[index] = x_offset(corners[index], group * group_channels);
    }

    FetchX next_x;
    FetchW next_w;
    const auto fetch = [&](Index step) {
#pragma unroll
        for (int index = 0; index < FetchX::count; ++index) {
            const Index term = step * step_terms + FetchX::term(index);
            const Position tap = Position::of_tap(channels_last ? term / group_channels : term % taps);
            const Position shift{0, tap.d * Depth::dilation, tap.h * Height::dilation,
                                 tap.w * Width::dilation};
            const Position corner = corners[index];
            const Position input{0, corner.d + shift.d, corner.h + shift.h, corner.w + shift.w};
            const Index offset = x_offset(shift, channels_last ? term % group_channels : term / taps);
            next_x.values[index] =
                load_or_zero<x_width>(x, corner_offsets[index] + offset, is_term(term) && input.is_inside());
        }
#pragma unroll
        for (int index = 0; index < FetchW::count; ++index) {
            const Index term = step * step_terms + FetchW::term(index);
            const Index filter =
                group * group_filters + min(first_filter + FetchW::row(index), group_filters - 1);
            next_w.values[index] = load_or_zero<w_width>(w, filter * reduction + term,
                                                         is_term(term) && FetchW::takes_part(index));
        }
    };

    const int row = threadIdx.x / threads_across * 4;
    const int column = threadIdx.x % threads_across * 4;
    RegisterTile<thread_rows, thread_columns, row_gap, column_gap> tile;
    fetch(0);
#pragma unroll 1
    for (Index step = 0; step < steps; ++step) {
        auto& step_x = shared_x[step % 2];
        auto& step_w = shared_w[step % 2];
        next_x.store(step_x);
        next_w.store(step_w);
        __syncthreads();
        if (step + 1 < steps) fetch(step + 1);
#pragma unroll
        for (int term = 0; term < step_terms; ++term) {
            tile.add((channels_last ? step_x[term] : step_w[term]) + row,
                     (channels_last ? step_w[term] : step_x[term]) + column);
        }
    }

#pragma unroll
    for (int i = 0; i < thread_rows; ++i) {
#pragma unroll
        for (int j = 0; j < thread_columns; j += y_width) {
            const int down = row + i / 4 * row_gap + i % 4;
            const int along = column + j / 4 * column_gap + j % 4;
            const Index pixel = first_pixel + (channels_last ? down : along);
            const Index in_group = first_filter + (channels_last ? along : down);
            if (pixel >= pixels || in_group >= group_filters) continue;
            const Index filter = group * group_filters + in_group;
            float values[y_width];
#pragma unroll
            for (int v = 0; v < y_width; ++v) {
                values[v] = tile.sums[i][j + v] + bias_of(bias, filter + (channels_last ? v : 0));
            }
            store_floats(y + y_offset(pixel, filter), values);
        }
    }
}
