// A training step on cooperative vectors: one sample on each thread, with its activations in registers.
// Each workgroup adds its gradients with atomics, in no fixed order.
import kernels.common.grid;
import kernels.mlp.matrix.outer_products;
import kernels.mlp.matrix.vectors;

void stageDeltas(uint thread, Hidden deltas) {
    [ForceUnroll] for (int unit = 0; unit < paddedWidth; unit += 8) stageDeltas(thread, unit, bitsOf(deltas, unit));
}

void stageValues(uint thread, Hidden values) {
    [ForceUnroll] for (int unit = 0; unit < paddedWidth; unit += 8) stageValues(thread, unit, bitsOf(values, unit));
}

[shader("compute")] [numthreads(threads, 1, 1)]
void main(uniform half* x, uniform half* target, uniform int64_t batch, uniform Gradients gradients,
          uniform Converted network, uint3 workgroup : SV_GroupID, uint thread : SV_GroupIndex) {
    const int64_t first = foldedWorkgroup(workgroup) * threads;
    if (first >= batch) return;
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
    stageValues(thread, results[hidden - 1]);
    [unroll] for (int chunk = 0; chunk < outputChunks; ++chunk) {
        let y = network.forwardLast(chunk, results[hidden - 1]);
        var deltas = Vector<outputChunk>(0.0h);
        [ForceUnroll] for (int at = 0; at < outputChunk; at += 8) {
            const int unit = chunk * outputChunk + at;
            const uint4 unmasked = outputDeltas(bitsOf(y, at), targets.bits(unit), unit, squares);
            const uint4 bits = own == thread ? unmasked : uint4(0);
            setBits(deltas, at, bits);
            stageDeltas(thread, at, bits);
        }
        feedback = feedback + network.feedBack(hidden, chunk, deltas);
        gradients.add(thread, hidden, int2(chunk * outputChunk, 0), int2(outputChunk, paddedWidth));
    }
    squares = WaveActiveSum(own == thread ? squares : 0);
    if (WaveIsFirstLane()) InterlockedAdd(gradients.loss[0], gradients.lossScale * squares);

    [unroll] for (int layer = hidden - 1; layer > 0; --layer) {
        const Hidden deltas = differentiate(results[layer], feedback);
        stageDeltas(thread, deltas);
        stageValues(thread, results[layer - 1]);
        feedback = network.feedBack(layer, 0, deltas);
        gradients.add(thread, layer, int2(0), int2(paddedWidth));
    }
    stageDeltas(thread, differentiate(results[0], feedback));
    [loop] for (int chunk = 0; chunk < inputChunks; ++chunk) {
        [ForceUnroll] for (int at = 0; at < inputChunk; at += 8)
            stageValues(thread, at, samples.bits(chunk * inputChunk + at));
        gradients.add(thread, 0, int2(0, chunk * inputChunk), int2(paddedWidth, inputChunk));
    }
}
