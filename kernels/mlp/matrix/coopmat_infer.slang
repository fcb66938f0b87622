// Inference on cooperative matrices: 16-bit factors, f32 sums, all layers in one launch.
//
// A workgroup takes `passes` groups of samples in turn, and reads the next group into registers while it works.
// Activations pass from layer to layer through shared memory, and weights come from the cache. Narrow networks are
// bound by memory, and wide ones by the path that shared memory and the cache have in common.
import kernels.common.grid;
import kernels.mlp.matrix.layers;

[shader("compute")] [numthreads(threads, 1, 1)]
void main(uniform Packed packed, uniform Element* x, uniform Element* y, uniform int64_t batch, uniform int passes,
          uint3 workgroup : SV_GroupID, uint thread : SV_GroupIndex) {
    const int64_t begin = foldedWorkgroup(workgroup) * passes * samples;
    const int64_t end = min(begin + passes * samples, batch);
    uint4 next[inputShare];
    readInputs(x, begin, end, thread, next);
    clearInputPadding(thread);

    [loop] for (int64_t first = begin; first < end; first += samples) {
        stageInputs(next, thread);
        GroupMemoryBarrierWithGroupSync();
        readInputs(x, first + samples, end, thread, next);
        if (hidden > 0) forwardHidden(packed, 0, inputTiles, false);
        [loop] for (int layer = 1; layer < hidden; ++layer) forwardHidden(packed, layer, widthTiles, true);
        forwardLast(packed);
        [UNROLL] for (int i = 0; i < outputShare; ++i)
            Slot(hidden + 1, i, thread).write(y + first * outputs, samplesPresent(first, end));
    }
}
