// One matrix product of one layer, for any sizes: forward, backward, or the weights' gradient.
// A workgroup makes a square tile, 4 x 4 elements a thread, from factors staged in shared memory 16 terms at
// a time. Activations and deltas pass through device memory, whose traffic bounds narrow networks.
#include "kernels/mlp/hip/activation.hiph"

enum class Stage { forward, backward, gradient };

constexpr Stage stage = static_cast<Stage>(STAGE);
constexpr int threads = SIDE * SIDE;
constexpr int tile = 4 * SIDE;
constexpr int depth = 16;
static_assert(depth % SIDE == 0);

/// A thread's four rows lie SIDE apart, so that neighbours write neighbouring elements.
using Rows = Packed<float, 4>;
using Staged = Rows[depth][SIDE + 1];

/// A factor whose element (row, term) lies at row * row_stride + term * term_stride.
struct Factor {
    const T* data;
    int rows;
    int64_t row_stride;
    int64_t term_stride;

    /// The rows past the last, and the terms from `end` on, hold 0.
    DEVICE void stage_in(Staged& staged, int first_row, int first_term, int end) const {
#pragma unroll
        for (int pass = 0; pass < depth / SIDE; ++pass) {
            const int at = pass * threads + threadIdx.x;
            const int row = term_stride == 1 ? at / depth : at % SIDE;
            const int term = term_stride == 1 ? at % depth : at / SIDE;
            const int64_t offset = (first_row + row) * row_stride + (first_term + term) * term_stride;
            float values[4] = {};
#pragma unroll
            for (int i = 0; i < 4; ++i) {
                if (first_term + term < end && first_row + row + i * SIDE < rows)
                    values[i] = float(data[offset + i * SIDE * row_stride]);
            }
            staged[term][row] = Rows::of(values);
        }
    }
};

/// `below` and `above` hold the layer's inputs and outputs. Going back, `above` holds deltas, and the deltas
/// of the layer below replace its activations. Each of `slices` sums the gradient of its share of the
/// samples.
extern "C" __global__ void __launch_bounds__(threads)
    layer(const T* weights, const T* bias, T* below, T* above, float* weight_sums, float* bias_sums,
          int samples, int inputs, int outputs, int slices, int64_t slice_stride, Activation activation,
          uint32_t has_bias, uint32_t is_column_major, int weight_pitch) {
    __shared__ Staged staged[2];
    // The sums have no padding.
    const int pitch = stage != Stage::gradient ? weight_pitch : is_column_major ? outputs : inputs;
    const int64_t output_stride = is_column_major ? 1 : pitch;
    const int64_t input_stride = is_column_major ? pitch : 1;
    const Factor left = stage == Stage::forward    ? Factor{below, samples, inputs, 1}
                        : stage == Stage::backward ? Factor{above, samples, outputs, 1}
                                                   : Factor{above, outputs, 1, outputs};
    const Factor right = stage == Stage::forward    ? Factor{weights, outputs, output_stride, input_stride}
                         : stage == Stage::backward ? Factor{weights, inputs, input_stride, output_stride}
                                                    : Factor{below, inputs, 1, inputs};
    const int across = (right.rows + tile - 1) / tile;
    const int down = (left.rows + tile - 1) / tile;
    const auto workgroup = static_cast<int>(folded_workgroup());
    const int slice = workgroup / (across * down);
    if (slice >= slices) return;
    const int first_row = workgroup / across % down * tile;
    const int first_column = workgroup % across * tile;
    const int terms = stage == Stage::forward ? inputs : stage == Stage::backward ? outputs : samples;
    const int share = (terms + slices - 1) / slices;
    const int end = min(terms, (slice + 1) * share);

    const int own_row = threadIdx.x / SIDE;
    const int own_column = threadIdx.x % SIDE;
    const bool sums_biases = stage == Stage::gradient && first_column == 0 && threadIdx.x < tile;
    float sums[16] = {};
    float bias_sum = 0;
    for (int first = slice * share; first < end; first += depth) {
        left.stage_in(staged[0], first_row, first, end);
        right.stage_in(staged[1], first_column, first, end);
        __syncthreads();
#pragma unroll 4
        for (int term = 0; term < depth; ++term) {
            const Rows lefts = staged[0][term][own_row];
            const Rows rights = staged[1][term][own_column];
#pragma unroll
            for (int i = 0; i < 16; ++i) sums[i] += lefts[i / 4] * rights[i % 4];
        }
        for (int term = 0; sums_biases && term < depth; ++term)
            bias_sum += staged[0][term][own_column][own_row];
        __syncthreads();
    }

#pragma unroll
    for (int i = 0; i < 16; ++i) {
        const int row = first_row + own_row + i / 4 * SIDE;
        const int column = first_column + own_column + i % 4 * SIDE;
        if (row >= left.rows || column >= right.rows) continue;
        if (stage == Stage::forward) {
            above[int64_t(row) * outputs + column] =
                T(activate(activation, sums[i] + (has_bias ? float(bias[column]) : 0)));
        } else if (stage == Stage::backward) {
            T& place = below[int64_t(row) * inputs + column];
            place = T(differentiate(activation, float(place), sums[i]));
        } else {
            weight_sums[slice * slice_stride + row * output_stride + column * input_stride] += sums[i];
        }
    }
    const int bias_row = first_row + threadIdx.x;
    if (sums_biases && bias_row < outputs) bias_sums[slice * slice_stride + bias_row] += bias_sum;
}
