// Implicit GEMM on the FMA units. A workgroup makes TILE_PIXELS x TILE_FILTERS outputs of one group, and a
// thread keeps THREAD_PIXELS x THREAD_FILTERS of them in registers. The reduction runs in the weights' own
// order.
#include "kernels/common/matrix/fma_tile.hiph"
#include "kernels/conv/hip/shape.hiph"

constexpr Index steps = ceil_div(reduction, fma_step_terms);
constexpr Index filter_tiles = ceil_div(group_filters, TILE_FILTERS);

constexpr int x_width = channels_last && group_channels % 4 == 0 ? 4 : 1;
constexpr int w_width = reduction % 4 == 0 ? 4 : 1;
using FetchX = Fetch<T, THREADS, TILE_PIXELS, x_width, x_width == 4>;
using FetchW = Fetch<T, THREADS, TILE_FILTERS, w_width, true>;

DEVICE bool is_term(Index term) {
    return reduction % fma_step_terms == 0 || term < reduction;
}

/// The axis that is contiguous in y gives the columns.
using Tile =
    FmaTile<channels_last ? TILE_PIXELS : TILE_FILTERS, channels_last ? TILE_FILTERS : TILE_PIXELS,
            channels_last ? THREAD_PIXELS : THREAD_FILTERS, channels_last ? THREAD_FILTERS : THREAD_PIXELS>;
constexpr int y_width = (channels_last ? group_filters : out_positions) % 4 == 0 ? 4 : 1;

extern "C" __global__ void __launch_bounds__(THREADS, 2)
    igemm(const T* __restrict__ x, const T* __restrict__ w, const T* __restrict__ bias, T* __restrict__ y) {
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
            const Index term = step * fma_step_terms + FetchX::term(index);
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
            const Index term = step * fma_step_terms + FetchW::term(index);
            const Index filter =
                group * group_filters + min(first_filter + FetchW::row(index), group_filters - 1);
            next_w.values[index] = load_or_zero<w_width>(w, filter * reduction + term,
                                                         is_term(term) && FetchW::takes_part(index));
        }
    };

    Tile tile;
    if constexpr (channels_last) {
        tile.multiply(next_x, next_w, Index{0}, steps, fetch);
    } else {
        tile.multiply(next_w, next_x, Index{0}, steps, fetch);
    }
    tile.finish<y_width>([&](int row, int column, float (&values)[y_width]) {
        const Index pixel = first_pixel + (channels_last ? row : column);
        const Index in_group = first_filter + (channels_last ? column : row);
        if (pixel >= pixels || in_group >= group_filters) return;
        const Index filter = group * group_filters + in_group;
#pragma unroll
        for (int v = 0; v < y_width; ++v) values[v] += bias_of(bias, filter + (channels_last ? v : 0));
        store_floats(y + y_offset(pixel, filter), values);
    });
}
