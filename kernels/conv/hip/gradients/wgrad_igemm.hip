// wgrad as an implicit GEMM on the FMA units. A workgroup makes TILE_FILTERS x TILE_TERMS sums of one group
// over one part of the pixels, and a thread keeps a sixteenth of each side in registers. The FMA rate bounds
// it.
#include "kernels/common/matrix/fma_tile.hiph"
#include "kernels/conv/hip/gradients/parts.hiph"

constexpr Index steps = ceil_div(pixels, fma_step_terms);
constexpr Index filter_tiles = ceil_div(group_filters, TILE_FILTERS);
constexpr Index term_tiles = ceil_div(reduction, TILE_TERMS);

// With channels first the pixels are contiguous, and the threads run along them.
constexpr int dy_width = channels_last && group_filters % 4 == 0 ? 4 : 1;
constexpr int x_width = channels_last && group_channels % 4 == 0 ? 4 : 1;
using FetchDy = Fetch<T, THREADS, TILE_FILTERS, dy_width, !channels_last>;
using FetchX = Fetch<T, THREADS, TILE_TERMS, x_width, !channels_last>;

constexpr int sums_width = reduction % 4 == 0 ? 4 : 1;

extern "C" __global__ void __launch_bounds__(THREADS, 2)
    wgrad_igemm(const T* __restrict__ x, const T* __restrict__ dy, float* __restrict__ sums) {
    const Position tile_number = Position::of(folded_workgroup(), groups, filter_tiles, term_tiles);
    const Index part = tile_number.n;
    const Index group = tile_number.d;
    const Index first_filter = tile_number.h * TILE_FILTERS;
    const Index first_term = tile_number.w * TILE_TERMS;
    if (part >= PARTS) return;

    FetchDy next_dy;
    FetchX next_x;
    FmaTile<TILE_FILTERS, TILE_TERMS, TILE_FILTERS / 16, TILE_TERMS / 16> tile;
    tile.multiply(next_dy, next_x, part_start(part, steps), part_start(part + 1, steps), [&](Index step) {
#pragma unroll
        for (int index = 0; index < FetchDy::count; ++index) {
            const Index pixel = step * fma_step_terms + FetchDy::term(index);
            const Index filter = first_filter + FetchDy::row(index);
            const bool exists = pixel < pixels && filter < group_filters;
            next_dy.values[index] = load_or_zero<dy_width>(
                dy, exists ? y_offset(pixel, group * group_filters + filter) : 0, exists);
        }
#pragma unroll
        for (int index = 0; index < FetchX::count; ++index) {
            const Index pixel = step * fma_step_terms + FetchX::term(index);
            const Index number = first_term + FetchX::row(index);
            const Term term = Term::numbered(number);
            const Position input = Position::of_pixel(pixel).input(term.tap);
            const bool exists = pixel < pixels && number < reduction && input.is_inside();
            next_x.values[index] = load_or_zero<x_width>(
                x, exists ? x_offset(input, group * group_channels + term.channel) : 0, exists);
        }
    });
    tile.finish<sums_width>([&](int row, int column, float (&values)[sums_width]) {
        if (first_filter + row >= group_filters || first_term + column >= reduction) return;
        const Index filter = group * group_filters + first_filter + row;
        store_floats(sums + part * dw_elements + (filter * reduction + first_term + column), values);
    });
}
