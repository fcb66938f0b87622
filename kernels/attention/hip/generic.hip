// Attention of any size in f32 arithmetic, with an online softmax. A workgroup makes a square tile of `o`,
// 4 x 4 elements a thread, and takes as many keys at a time. Its rows share a key head, and a query's heads
// are neighbours. Both products pass through shared memory 16 terms at a time, and reads of it bound the
// kernel. A dim that is wider than the tile has its scores computed once for each tile.
#include "kernels/attention/hip/sizes.hiph"
#include "kernels/common/matrix/register_tile.hiph"

constexpr int threads = SIDE * SIDE;
constexpr int tile = 4 * SIDE;
constexpr int depth = 16;

using Sums = RegisterTile<4, 4, 0, 0>;
/// One term of a factor.
using Line = float[tile + 4];

DEVICE int own_row() {
    return threadIdx.x / SIDE * 4;
}

DEVICE int own_column() {
    return threadIdx.x % SIDE * 4;
}

DEVICE void multiply(Sums& sums, const Line* left, const Line* right) {
    __syncthreads();
#pragma unroll 4
    for (int term = 0; term < depth; ++term) sums.add(left[term] + own_row(), right[term] + own_column());
    __syncthreads();
}

/// Replaces a value for each of the thread's rows with `combine` of it over the threads across.
template <typename Combine>
DEVICE void reduce(float (&values)[4], float (&parts)[SIDE][tile], const Combine& combine) {
    store_floats(&parts[threadIdx.x % SIDE][own_row()], values);
    __syncthreads();
    load_floats(&parts[0][own_row()], values);
    for (int other = 1; other < SIDE; ++other) {
        const auto four = load_packed<4>(&parts[other][own_row()]);
#pragma unroll
        for (int i = 0; i < 4; ++i) values[i] = combine(values[i], four[i]);
    }
}

extern "C" __global__ void __launch_bounds__(threads)
    attend(const T* __restrict__ q, const T* __restrict__ k, const T* __restrict__ v, T* __restrict__ o,
           float* __restrict__ lse, float* __restrict__ partials, SIZE_PARAMETERS) {
    // On the left are queries or weights, and on the right keys or values.
    alignas(16) __shared__ Line left[tile];
    alignas(16) __shared__ Line right[depth];
    alignas(16) __shared__ float parts[SIDE][tile];
    const Sizes sizes{SIZE_ARGUMENTS};
    int64_t number = folded_workgroup();
    const auto take = [&](int count) {
        const auto digit = static_cast<int>(number % count);
        number /= count;
        return digit;
    };
    const int first_column = take((dim + tile - 1) / tile) * tile;
    const int row_tiles = (queries * group + tile - 1) / tile;
    // The last rows come first, since under a mask they take longest.
    const int first_row = (row_tiles - 1 - take(row_tiles)) * tile;
    const int split = take(splits);
    const int kv_head = take(kv_heads);
    if (number >= batch) return;
    const auto sequence = static_cast<int>(number);
    const int rows = min(queries * group - first_row, tile);
    const auto query_of = [&](int row) { return (first_row + row) / group; };
    const auto head_of = [&](int row) { return kv_head * group + (first_row + row) % group; };
    const auto key_start = [&](int key) {
        return ((int64_t{sequence} * keys + key) * kv_heads + kv_head) * dim;
    };
    const int end_key = min((split + 1) * split_keys, sizes.admitted(query_of(rows - 1)));

    Sums sums;
    float maximum[4] = {lowest, lowest, lowest, lowest};
    float total[4] = {};
    for (int first_key = split * split_keys; first_key < end_key; first_key += tile) {
        Sums scores;
        for (int first = 0; first < dim; first += depth) {
            for (int at = threadIdx.x; at < tile * depth; at += threads) {
                const int line = at / depth;
                const int column = first + at % depth;
                left[at % depth][line] =
                    column < dim && line < rows
                        ? float(q[sizes.row_at(sequence, query_of(line), head_of(line)) * dim + column])
                        : 0;
                right[at % depth][line] = column < dim && first_key + line < end_key
                                              ? float(k[key_start(first_key + line) + column])
                                              : 0;
            }
            multiply(scores, left, right);
        }

        float highest[4];
#pragma unroll
        for (int i = 0; i < 4; ++i) {
            const int admitted = sizes.admitted(query_of(own_row() + i)) - first_key - own_column();
            highest[i] = maximum[i];
#pragma unroll
            for (int j = 0; j < 4; ++j) {
                scores.sums[i][j] = j < admitted ? scores.sums[i][j] * scale : -INFINITY;
                highest[i] = fmaxf(highest[i], scores.sums[i][j]);
            }
        }
        reduce(highest, parts, [](float one, float other) { return fmaxf(one, other); });
#pragma unroll
        for (int i = 0; i < 4; ++i) {
            const float fade = fast_exp(maximum[i] - highest[i]);
            maximum[i] = highest[i];
            total[i] *= fade;
#pragma unroll
            for (int j = 0; j < 4; ++j) {
                const float weight = fast_exp(scores.sums[i][j] - maximum[i]);
                left[own_column() + j][own_row() + i] = weight;
                total[i] += weight;
                sums.sums[i][j] *= fade;
            }
        }

        for (int first = 0; first < min(end_key - first_key, tile); first += depth) {
            for (int at = threadIdx.x; at < tile * depth; at += threads) {
                const int key = first_key + first + at / tile;
                const int column = first_column + at % tile;
                right[at / tile][at % tile] =
                    key < end_key && column < dim ? float(v[key_start(key) + column]) : 0;
            }
            multiply(sums, left + first, right);
        }
    }

    reduce(total, parts, [](float one, float other) { return one + other; });
#pragma unroll
    for (int i = 0; i < 4; ++i) {
        if (own_row() + i >= rows) break;
        const int query = query_of(own_row() + i);
        const int head = head_of(own_row() + i);
        if (first_column + own_column() == 0)
            sizes.store_lse(lse, partials, split, sequence, query, head, maximum[i], total[i]);
        const int64_t start = sizes.partial_row(split, sizes.row_at(sequence, query, head));
#pragma unroll
        for (int j = 0; j < 4; ++j) {
            const int column = first_column + own_column() + j;
            const float value = total[i] > 0 ? sums.sums[i][j] / total[i] : 0;
            if (column < dim && splits > 1) partials[start + column] = value;
            if (column < dim && splits == 1) o[start + column] = T(value);
        }
    }
}
