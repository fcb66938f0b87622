#include "references/integer_product.hpp"

#include <algorithm>
#include <cstring>
#include <limits>

#include <immintrin.h>

namespace nnbench {
namespace {

constexpr int pairs_in_vector = 16;
constexpr int tile_vectors = 2;
constexpr Index tile_rows = Index{tile_vectors} * pairs_in_vector;
constexpr int tile_columns = 12;

/// Some lines of the left factor, with each pair of terms of them all together. The rest is zero.
struct alignas(64) PairedRows {
    PairedRows(const IntegerLines& left, Index first_row, Index terms)
        : rows(std::min(tile_rows, left.count - first_row)), pairs(ceil_div(terms, 2)) {
        for (Index row = 0; row < rows; ++row) {
            const std::int16_t* const line = left.data + (first_row + row) * left.pitch;
            for (Index pair = 0; pair < terms / 2; ++pair) std::copy_n(line + 2 * pair, 2, values[pair][row]);
            if (terms % 2 == 1) values[pairs - 1][row][0] = line[terms - 1];
        }
    }

    std::int16_t values[IntegerPanel::most_terms / 2][tile_rows][2] = {};
    Index rows;
    Index pairs;
};

/// Of the first `count` lanes.
[[gnu::target("avx512f"), gnu::always_inline]] inline void add_lanes(__m512i lanes, Index count,
                                                                     double* sums) {
    const __m256i halves[]{_mm512_maskz_extracti64x4_epi64(0xf, lanes, 0),
                           _mm512_maskz_extracti64x4_epi64(0xf, lanes, 1)};
#pragma GCC unroll 2
    for (Index half = 0; half < 2; ++half) {
        const auto mask = static_cast<__mmask8>(((1U << count) - 1) >> (8 * half));
        double* const to = sums + std::min(8 * half, count);
        _mm512_mask_storeu_pd(to, mask,
                              _mm512_maskz_loadu_pd(mask, to) + _mm512_maskz_cvtepi32_pd(0xff, halves[half]));
    }
}

/// A 32-bit sum holds the products of `run` pairs.
template <int columns, bool is_whole>
[[gnu::target("avx512f,avx512vnni")]] void add_integer_tile(const PairedRows& left, const std::int16_t* right,
                                                            Index run, double* sums, Index sums_step) {
    const Index rows = is_whole ? tile_rows : left.rows;
    for (Index pair = 0; pair < left.pairs;) {
        __m512i tile[columns * tile_vectors] = {};
        for (const Index end = std::min(pair + run, left.pairs); pair < end; ++pair) {
#pragma GCC unroll 32
            for (Index at = 0; at < columns * tile_vectors; ++at) {
                std::int32_t factors = 0;
                std::memcpy(&factors, right + at / tile_vectors * IntegerPanel::pitch + 2 * pair,
                            sizeof factors);
                tile[at] = _mm512_dpwssd_epi32(
                    tile[at], _mm512_load_si512(left.values[pair][at % tile_vectors * pairs_in_vector]),
                    _mm512_set1_epi32(factors));
            }
        }
#pragma GCC unroll 32
        for (Index at = 0; at < columns * tile_vectors; ++at) {
            const Index row = std::min(at % tile_vectors * pairs_in_vector, rows);
            add_lanes(tile[at], std::min<Index>(rows - row, pairs_in_vector),
                      sums + at / tile_vectors * sums_step + row);
        }
    }
}

}  // namespace

bool can_multiply_integers() {
    return __builtin_cpu_supports("avx512vnni");
}

void add_integer_products(const IntegerLines& left, const IntegerPanel& right, Index terms, double* sums) {
    const Index run = std::numeric_limits<std::int32_t>::max() / (2 * left.largest * right.largest);
    for (Index row = 0; row < left.count; row += tile_rows) {
        const PairedRows panel(left, row, terms);
        for (Index column = 0; column < right.count;) {
            const bool is_wide = column + tile_columns <= right.count;
            const auto add_tile = !is_wide                  ? add_integer_tile<1, false>
                                  : panel.rows == tile_rows ? add_integer_tile<tile_columns, true>
                                                            : add_integer_tile<tile_columns, false>;
            add_tile(panel, &right.values[column * IntegerPanel::pitch], run,
                     sums + column * left.count + row, left.count);
            column += is_wide ? tile_columns : 1;
        }
    }
}

}  // namespace nnbench
