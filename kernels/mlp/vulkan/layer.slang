// One matrix product of one layer, for any sizes: forward, backward, or the weights' gradient.
// A workgroup makes a square tile, 4 x 4 elements a thread, from factors staged in shared memory 16 terms at
// a time. Activations and deltas pass through device memory, whose traffic bounds narrow networks.
import kernels.common.element;
import kernels.common.grid;
import kernels.mlp.vulkan.activation;

enum Stage : int { forward, backward, gradient }

[vk::constant_id(0)] const int stageNumber = 0;
/// It divides `depth`.
[vk::constant_id(1)] const int side = 8;
static const int threads = side * side;
static const int tile = 4 * side;
static const int depth = 16;

/// Of each factor and term. A thread's four rows lie `side` apart, so that neighbours write neighbouring elements.
groupshared float4 staged[2][depth * (side + 1)];

/// A factor whose element (row, term) lies at row * rowStride + term * termStride.
struct Factor<T : IElement> {
    T* data;
    int rows;
    int64_t rowStride;
    int64_t termStride;

    /// The rows past the last, and the terms from `end` on, hold 0.
    [ForceInline]
    void stage(int which, int firstRow, int firstTerm, int end, int thread) {
        [unroll] for (int pass = 0; pass < depth / side; ++pass) {
            const int at = pass * threads + thread;
            const int row = termStride == 1 ? at / depth : at % side;
            const int term = termStride == 1 ? at % depth : at / side;
            T* from = data + ((firstRow + row) * rowStride + (firstTerm + term) * termStride);
            float4 values = 0;
            [ForceUnroll] for (int i = 0; i < 4; ++i) {
                if (firstTerm + term < end && firstRow + row + i * side < rows) values[i] = from[i * side * rowStride].widen();
            }
            staged[which][term * (side + 1) + row] = values;
        }
    }
}

/// `below` and `above` hold the layer's inputs and outputs. Going back, `above` holds deltas, and the deltas
/// of the layer below replace its activations. Each of `slices` sums the gradient of its share of the samples.
[shader("compute")]
[numthreads(side, side, 1)]
void main<T : IElement>(uniform T* weights, uniform T* bias, uniform T* below, uniform T* above,
                        uniform float* weightSums, uniform float* biasSums, uniform int samples,
                        uniform int inputs, uniform int outputs, uniform int slices,
                        uniform int64_t sliceStride, uniform Activation activation, uniform uint hasBias,
                        uniform uint isColumnMajor, uniform int weightPitch, uint3 group : SV_GroupID,
                        uint thread : SV_GroupIndex) {
    const Stage stage = Stage(stageNumber);
    // The sums have no padding.
    const int pitch = stage != Stage.gradient ? weightPitch : isColumnMajor != 0 ? outputs : inputs;
    const int64_t outputStride = isColumnMajor != 0 ? 1 : pitch;
    const int64_t inputStride = isColumnMajor != 0 ? pitch : 1;
    Factor<T> left = {below, samples, inputs, 1};
    Factor<T> right = {weights, outputs, outputStride, inputStride};
    if (stage == Stage.backward) {
        left = {above, samples, outputs, 1};
        right = {weights, inputs, inputStride, outputStride};
    } else if (stage == Stage.gradient) {
        left = {above, outputs, 1, outputs};
        right = {below, inputs, 1, inputs};
    }
    const int across = (right.rows + tile - 1) / tile;
    const int down = (left.rows + tile - 1) / tile;
    const int workgroup = int(foldedWorkgroup(group));
    const int slice = workgroup / (across * down);
    if (slice >= slices) return;
    const int firstRow = workgroup / across % down * tile;
    const int firstColumn = workgroup % across * tile;
    const int terms = stage == Stage.forward ? inputs : stage == Stage.backward ? outputs : samples;
    const int share = (terms + slices - 1) / slices;
    const int end = min(terms, (slice + 1) * share);

    const int ownRow = thread / side;
    const int ownColumn = thread % side;
    const bool sumsBiases = stage == Stage.gradient && firstColumn == 0 && ownRow == 0;
    float4 sums[4] = {};
    float4 biasSum = 0;
    for (int first = slice * share; first < end; first += depth) {
        left.stage(0, firstRow, first, end, thread);
        right.stage(1, firstColumn, first, end, thread);
        GroupMemoryBarrierWithGroupSync();
        for (int term = 0; term < min(end - first, depth); ++term) {
            const float4 lefts = staged[0][term * (side + 1) + ownRow];
            const float4 rights = staged[1][term * (side + 1) + ownColumn];
            [ForceUnroll] for (int i = 0; i < 4; ++i) sums[i] += lefts[i] * rights;
        }
        for (int term = 0; sumsBiases && term < depth; ++term) biasSum += staged[0][term * (side + 1) + ownColumn];
        GroupMemoryBarrierWithGroupSync();
    }

    [ForceUnroll] for (int i = 0; i < 16; ++i) {
        const int row = firstRow + ownRow + i / 4 * side;
        const int column = firstColumn + ownColumn + i % 4 * side;
        const float sum = sums[i / 4][i % 4];
        if (row < left.rows && column < right.rows) {
            if (stage == Stage.forward) {
                const float z = sum + (hasBias != 0 ? bias[column].widen() : 0);
                above[int64_t(row) * outputs + column] = T.narrow(activate(activation, z));
            } else if (stage == Stage.backward) {
                T* place = below + (int64_t(row) * inputs + column);
                *place = T.narrow(sum * slopeAt(activation, (*place).widen()));
            } else {
                weightSums[slice * sliceStride + row * outputStride + column * inputStride] += sum;
            }
        }
    }
    [ForceUnroll] for (int i = 0; i < 4; ++i) {
        const int row = firstRow + ownColumn + i * side;
        if (sumsBiases && row < outputs) biasSums[slice * sliceStride + row] += biasSum[i];
    }
}
