// A matrix product on the FMA units of any device. A workgroup makes SIDE x SIDE outputs of one split, on
// kernels/common/matrix/fma_tile.hiph. Loads have WIDTH elements, along the terms of a factor that is
// A_ALONG_TERMS or B_ALONG_TERMS, and otherwise along its lines. With a WIDTH of 1 that need not be how it
// lies.
#include "kernels/common/matrix/fma_tile.hiph"
#include "kernels/matmul/hip/problem.hiph"

constexpr int threads = 256;

template <bool along_terms>
struct FactorFetch : Fetch<T, threads, SIDE, WIDTH, along_terms> {
    using Base = Fetch<T, threads, SIDE, WIDTH, along_terms>;

    const T* start;
    Strides strides;
    int lines_left;

    DEVICE FactorFetch(const T* matrix, int first_line, int lines, int terms, bool is_k_major)
        : strides(Strides::of(lines, terms, WIDTH > 1 ? along_terms : is_k_major)),
          lines_left(lines - first_line) {
        start = matrix + first_line * strides.line;
    }

    DEVICE void load(int first_term, int terms) {
        const float zeros[WIDTH] = {};
#pragma unroll
        for (int index = 0; index < Base::count; ++index) {
            const int term = first_term + Base::term(index);
            this->values[index] =
                Base::row(index) < lines_left && term < terms
                    ? load_packed<WIDTH>(start + Base::row(index) * strides.line + term * strides.term)
                    : Packed<T, WIDTH>::of(zeros);
        }
    }
};

/// A call, since a thread has up to 16 runs and the activations are long.
__device__ __noinline__ void store_run(T* to, const T* bias, int count, bool is_aligned,
                                       Activation activation, float4 sums) {
    float values[4] = {sums.x, sums.y, sums.z, sums.w};
#pragma unroll
    for (int i = 0; i < 4; ++i) {
        if (i >= count) break;
        values[i] = activate(activation, values[i] + bias_at(bias, i));
        if (!is_aligned) to[i] = T(values[i]);
    }
    if (is_aligned) store_floats(to, values);
}

extern "C" __global__ void __launch_bounds__(threads, 2)
    tiled(PROBLEM_PARAMETERS, float* partial, int splits) {
    const int row_tiles = (m + SIDE - 1) / SIDE;
    const int column_tiles = (n + SIDE - 1) / SIDE;
    const int64_t workgroup = folded_workgroup();
    const int first_column = workgroup % column_tiles * SIDE;
    const int first_row = workgroup / column_tiles % row_tiles * SIDE;
    const int64_t matrix = workgroup / column_tiles / row_tiles % batch;
    const int64_t split = workgroup / column_tiles / row_tiles / batch;
    if (split >= splits) return;

    FactorFetch<A_ALONG_TERMS> next_a(a + matrix * m * k, first_row, m, k, a_is_k_major);
    FactorFetch<B_ALONG_TERMS> next_b(b + matrix * n * k, first_column, n, k, b_is_k_major);
    const int64_t steps = (k + fma_step_terms - 1) / fma_step_terms;
    FmaTile<SIDE, SIDE, SIDE / 16, SIDE / 16> tile;
    tile.multiply(next_a, next_b, int(steps * split / splits), int(steps * (split + 1) / splits),
                  [&](int step) {
                      next_a.load(step * fma_step_terms, k);
                      next_b.load(step * fma_step_terms, k);
                  });

    tile.finish<4>([&](int down, int along, const float (&sums)[4]) {
        const int column = first_column + along;
        const int count = n - column;
        if (first_row + down >= m || count <= 0) return;
        const int64_t element = (matrix * m + first_row + down) * n + column;
        if (splits == 1) {
            store_run(c + element, bias != nullptr ? bias + column : bias, count, n % 4 == 0, activation,
                      make_float4(sums[0], sums[1], sums[2], sums[3]));
            return;
        }
#pragma unroll
        for (int i = 0; i < 4; ++i) {
            if (i < count) partial[split * batch * m * n + element + i] = sums[i];
        }
    });
}
