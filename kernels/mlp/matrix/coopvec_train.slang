// A training step on cooperative vectors: one sample on each thread, with its activations in registers.
//
// Gradients are outer products, which the driver adds up in memory with atomics, in no fixed order and in f16:
// NVIDIA's does not sum them in f32. So a slice of the sums takes only a few workgroups, before
// coopvec_gather.slang empties it into f32. The atomics bound it.
import kernels.mlp.matrix.vectors;

/// The sums of a few workgroups: matrices in the driver's layout, and then the padded biases.
struct Slice {
    half* sums;
    int matrixRoom;

    void addWeights<let rows : int, let columns : int>(int layer, int chunk, Vector<rows> deltas,
                                                       Vector<columns> values) {
        coopVecOuterProductAccumulate(deltas, values, (void*)(sums + matrixNumber(layer, chunk) * matrixRoom), 0,
                                      CoopVecMatrixLayout.TrainingOptimal, CoopVecComponentType.Float16);
    }

    void addBiases<let length : int>(int layer, int chunk, Vector<length> deltas) {
        half* biases = sums + matrixNumber(hidden, outputChunks) * matrixRoom;
        if (hasBias != 0) coopVecReduceSumAccumulate(deltas, (void*)(biases + firstBias(layer, chunk)));
    }
}

[shader("compute")] [numthreads(threads, 1, 1)]
void main(uniform half* x, uniform half* target, uniform int64_t batch, uniform Slices slices,
          uniform Converted network, uint3 workgroup : SV_GroupID, uint thread : SV_GroupIndex) {
    const int64_t first = workgroup.x * threads;
    const Slice slice = { slices.at(workgroup.x % slices.count), network.matrixRoom };
    // A thread past the end repeats the last sample with no deltas, since products are fast only in a full subgroup.
    const int own = int(min(int64_t(thread), batch - 1 - first));
    const Rows samples = { x + first * inputs, inputs, own };
    const Rows targets = { target + first * outputs, outputs, own };

    Hidden results[hidden];
    results[0] = network.forwardFirst(samples);
    [unroll] for (int layer = 1; layer < hidden; ++layer)
        results[layer] = network.forwardHidden(layer, results[layer - 1]);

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
        slice.addWeights(hidden, chunk, deltas, results[hidden - 1]);
        slice.addBiases(hidden, chunk, deltas);
        feedback = feedback + network.feedBack(hidden, chunk, deltas);
    }
    squares = WaveActiveSum(own == thread ? squares : 0);
    if (WaveIsFirstLane()) InterlockedAdd(slices.squares[workgroup.x % slices.count], squares);

    [unroll] for (int layer = hidden - 1; layer > 0; --layer) {
        const Hidden deltas = differentiate(results[layer], feedback);
        slice.addWeights(layer, 0, deltas, results[layer - 1]);
        slice.addBiases(layer, 0, deltas);
        feedback = network.feedBack(layer, 0, deltas);
    }
    const Hidden deltas = differentiate(results[0], feedback);
    // Given the vector load that the first product took, NVIDIA's driver (580) gets this outer product wrong.
    [unroll] for (int chunk = 0; chunk < inputChunks; ++chunk)
        slice.addWeights(0, chunk, deltas, samples.assemble<inputChunk>(chunk));
    slice.addBiases(0, 0, deltas);
}
