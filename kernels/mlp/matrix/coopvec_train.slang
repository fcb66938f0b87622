// A training step on cooperative vectors: one sample on each thread, with its activations in registers.
// Products sum in f16. Gradients are outer products, which the driver adds to f32 totals in memory with atomics,
// in no fixed order. Those atomics bound it.
import kernels.common.grid;
import kernels.mlp.matrix.vectors;

/// The sums over the batch: matrices in the driver's layout, and the padded biases followed by the squares.
struct Totals {
    float* matrices;
    float* biases;

    void addWeights<let rows : int, let columns : int>(int at, Vector<rows> deltas, Vector<columns> values) {
        coopVecOuterProductAccumulate(deltas, values, (void*)(matrices + at), 0, CoopVecMatrixLayout.TrainingOptimal,
                                      CoopVecComponentType.Float32);
    }

    void addBiases<let length : int>(int layer, int chunk, Vector<length> deltas) {
        if (hasBias != 0) coopVecReduceSumAccumulate(CoopVec<float, length>(deltas), (void*)(biases + firstBias(layer, chunk)));
    }

    /// To each of the four floats after the biases.
    void addSquares(float squares) {
        coopVecReduceSumAccumulate(CoopVec<float, 4>(squares), (void*)(biases + firstBias(hidden, outputChunks)));
    }
}

[shader("compute")] [numthreads(threads, 1, 1)]
void main(uniform half* x, uniform half* target, uniform int64_t batch, uniform Totals totals, uniform Converted network,
          uint3 workgroup : SV_GroupID, uint thread : SV_GroupIndex) {
    const int64_t first = foldedWorkgroup(workgroup) * threads;
    if (first >= batch) return;
    // A thread past the end repeats the last sample with no deltas, since products are fast only in a full subgroup.
    const int own = int(min(int64_t(thread), batch - 1 - first));
    const Rows samples = { x + first * inputs, inputs, own };
    const Rows targets = { target + first * outputs, outputs, own };

    Hidden results[hidden];
    results[0] = network.forwardFirst(samples);
    [unroll] for (int layer = 1; layer < hidden; ++layer) results[layer] = network.forwardHidden(layer, results[layer - 1]);

    float squares = 0;
    Hidden feedback = Hidden(0.0h);
    [unroll] for (int chunk = 0; chunk < outputChunks; ++chunk) {
        let y = network.forwardLast(chunk, results[hidden - 1]);
        var deltas = Vector<outputChunk>(0.0h);
        [ForceUnroll] for (int at = 0; at < outputChunk; at += 8) {
            const int unit = chunk * outputChunk + at;
            const uint4 bits = outputDeltas(bitsOf(y, at), targets.bits(unit), unit, squares);
            setBits(deltas, at, own == thread ? bits : uint4(0));
        }
        totals.addWeights(matrixNumber(hidden, chunk) * network.matrixRoom, deltas, results[hidden - 1]);
        totals.addBiases(hidden, chunk, deltas);
        feedback = feedback + network.feedBack(hidden, chunk, deltas);
    }
    totals.addSquares(own == thread ? squares : 0);

    [unroll] for (int layer = hidden - 1; layer > 0; --layer) {
        const Hidden deltas = differentiate(results[layer], feedback);
        totals.addWeights(matrixNumber(layer, 0) * network.matrixRoom, deltas, results[layer - 1]);
        totals.addBiases(layer, 0, deltas);
        feedback = network.feedBack(layer, 0, deltas);
    }
    const Hidden deltas = differentiate(results[0], feedback);
    [unroll] for (int chunk = 0; chunk < inputChunks; ++chunk)
        totals.addWeights(matrixNumber(0, chunk) * network.matrixRoom, deltas, samples.load<inputChunk>(chunk));
    totals.addBiases(0, 0, deltas);
}
