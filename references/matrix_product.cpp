#include "references/matrix_product.hpp"

#include <algorithm>
#include <cstring>

#include "references/widest_vectors.hpp"

namespace nnbench {
namespace {

/// A panel of so many terms stays in the first-level cache.
constexpr Index panel_terms = 128;

using FourDoubles [[gnu::vector_size(32)]] = double;
using EightDoubles [[gnu::vector_size(64)]] = double;

/// Some rows of the product, for some of the terms.
struct ProductPanel {
    StridedMatrix left;
    StridedMatrix right;
    double* sums;
    Index sums_step;
    OldSums old_sums;
};

/// Its sums stay in registers. `packed` holds the left factors, term by term.
template <typename Vector, int height, int width>
[[gnu::always_inline]] inline void multiply_tile(const ProductPanel& panel, const Vector* packed,
                                                 Index column) {
    constexpr Index lanes = sizeof(Vector) / sizeof(double);
    const Index rows = panel.left.rows;
    // A ragged tile passes through a whole one.
    double whole[width][height * lanes];
    const bool is_ragged = rows < height * lanes;
    double* const target = panel.sums + column * panel.sums_step;
    double* const sums = is_ragged ? whole[0] : target;
    const Index step = is_ragged ? height * lanes : panel.sums_step;
    const bool adds = panel.old_sums == OldSums::added_to;
    for (int j = 0; is_ragged && adds && j < width; ++j)
        std::fill(std::copy_n(target + j * panel.sums_step, rows, whole[j]), std::end(whole[j]), 0);

    Vector tile[width * height];
#pragma GCC unroll 32
    for (int at = 0; at < width * height; ++at) {
        Vector old{};
        if (adds) std::memcpy(&old, sums + at / height * step + at % height * lanes, sizeof old);
        tile[at] = old;
    }
    const double* factors = panel.right.data + column * panel.right.column_step;
    for (Index term = 0; term < panel.left.columns;
         ++term, packed += height, factors += panel.right.row_step) {
#pragma GCC unroll 32
        for (int at = 0; at < width * height; ++at)
            tile[at] += packed[at % height] * factors[at / height * panel.right.column_step];
    }
#pragma GCC unroll 32
    for (int at = 0; at < width * height; ++at) {
        const Vector sum = tile[at];
        std::memcpy(sums + at / height * step + at % height * lanes, &sum, sizeof sum);
    }
    for (int j = 0; is_ragged && j < width; ++j) std::copy_n(whole[j], rows, target + j * panel.sums_step);
}

template <typename Vector, int height, int width>
[[gnu::always_inline]] inline void multiply_panel(const ProductPanel& panel) {
    constexpr Index lanes = sizeof(Vector) / sizeof(double);
    const StridedMatrix& left = panel.left;
    if constexpr (height > 1) {
        if (left.rows <= (height - 1) * lanes) return multiply_panel<Vector, height - 1, width>(panel);
    }
    alignas(64) Vector packed[panel_terms * height];
    for (Index term = 0; term < left.columns; ++term) {
        const double* const from = left.data + term * left.column_step;
        auto* const to = reinterpret_cast<double*>(packed + term * height);
        if (left.row_step == 1 && left.rows == height * lanes) {
            std::memcpy(to, from, height * sizeof(Vector));
            continue;
        }
        packed[term * height + height - 1] = Vector{};
        for (Index row = 0; row < left.rows; ++row) to[row] = from[row * left.row_step];
    }
    Index column = 0;
    for (; column + width <= panel.right.columns; column += width)
        multiply_tile<Vector, height, width>(panel, packed, column);
    for (; column + 2 <= panel.right.columns; column += 2)
        multiply_tile<Vector, height, 2>(panel, packed, column);
    if (column < panel.right.columns) multiply_tile<Vector, height, 1>(panel, packed, column);
}

template <typename Vector, int height, int width>
[[gnu::always_inline]] inline void multiply_in_panels(const StridedMatrix& left, const StridedMatrix& right,
                                                      double* sums, OldSums old_sums) {
    constexpr Index panel_rows = height * sizeof(Vector) / sizeof(double);
    // With no terms, one empty panel clears the sums.
    for (Index term = 0; term < std::max<Index>(left.columns, 1); term += panel_terms) {
        const Index terms = std::min(panel_terms, left.columns - term);
        for (Index row = 0; row < left.rows; row += panel_rows) {
            multiply_panel<Vector, height, width>(
                {.left = {left.data + row * left.row_step + term * left.column_step,
                          std::min(panel_rows, left.rows - row), terms, left.row_step, left.column_step},
                 .right = {right.data + term * right.row_step, terms, right.columns, right.row_step,
                           right.column_step},
                 .sums = sums + row,
                 .sums_step = left.rows,
                 .old_sums = term == 0 ? old_sums : OldSums::added_to});
        }
    }
}

}  // namespace

void multiply_matrices(const StridedMatrix& left, const StridedMatrix& right, double* sums,
                       OldSums old_sums) {
    with_widest_vectors([&](auto lanes) {
        // AVX-512 has twice as many registers.
        if constexpr (lanes == 8) {
            multiply_in_panels<EightDoubles, 4, 6>(left, right, sums, old_sums);
        } else {
            multiply_in_panels<FourDoubles, 3, 4>(left, right, sums, old_sums);
        }
    });
}

}  // namespace nnbench
