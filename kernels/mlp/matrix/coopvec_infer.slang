// Inference on cooperative vectors: one sample on each thread, and one matrix-vector product for each layer.
// The driver gathers a subgroup's vectors for the matrix units. Weights come from the cache, which bounds it.
import kernels.common.grid;
import kernels.mlp.matrix.vectors;

[shader("compute")] [numthreads(threads, 1, 1)]
void main(uniform half* x, uniform half* y, uniform int64_t batch, uniform Converted network,
          uint3 workgroup : SV_GroupID, uint thread : SV_GroupIndex) {
    const int64_t first = foldedWorkgroup(workgroup) * threads;
    if (first >= batch) return;
    // A thread past the end repeats the last sample, since products are fast only in a full subgroup.
    const int own = int(min(int64_t(thread), batch - 1 - first));
    const Rows samples = { x + first * inputs, inputs, own };
    const Rows results = { y + first * outputs, outputs, own };

    Hidden values = network.forwardFirst(samples);
    [unroll] for (int layer = 1; layer < hidden; ++layer) values = network.forwardHidden(layer, values);
    [unroll] for (int chunk = 0; chunk < outputChunks; ++chunk) {
        let result = network.forwardLast(chunk, values);
        if (own == thread) results.store(chunk, result);
    }
}
