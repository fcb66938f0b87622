// A whole training step on cooperative matrices: 16-bit factors, f32 sums, no atomics.
//
// A workgroup takes groups of samples forward and back in shared memory, where deltas replace the activations.
// Its subgroups keep the gradients in registers over the whole batch, and store them once, into the workgroup's
// slice of the partial sums. Reads of shared memory bound it.
import kernels.mlp.matrix.gradients;
import kernels.mlp.matrix.layers;

/// Replaces the last level with its deltas. Samples past the batch get none, and so add to no gradient.
[ForceInline]
void differentiateLoss(uint4 targets[outputShare], int present, uint thread, inout float squares) {
    [UNROLL] for (int i = 0; i < outputShare; ++i) {
        const Slot slot = Slot(hidden + 1, i, thread);
        uint4 deltas = 0;
        if (slot.isBefore(present))
            deltas = outputDeltas(loadShared(slot.address()), targets[i], slot.firstUnit(), squares);
        if (slot.isBefore(samples)) storeShared(slot.address(), deltas);
    }
    GroupMemoryBarrierWithGroupSync();
}

[shader("compute")] [numthreads(threads, 1, 1)]
void main(uniform Packed packed, uniform Element* x, uniform Element* target, uniform float* slices, uniform int64_t begin,
          uniform int64_t end, uint3 workgroup : SV_GroupID, uint thread : SV_GroupIndex) {
    Sums weightSums[maxFragments];
    Sums biasSums[biasFragments];
    [FORCE_UNROLL] for (int i = 0; i < maxFragments; ++i) weightSums[i] = Sums(0.0f);
    [UNROLL] for (int i = 0; i < biasFragments; ++i) biasSums[i] = Sums(0.0f);
    float squares = 0;

    const int stride = WorkgroupCount().x * samples;
    int64_t first = begin + workgroup.x * samples;
    uint4 next[inputShare];
    readInputs(x, first, end, thread, next);
    clearInputPadding(thread);

    [loop] for (; first < end; first += stride) {
        stageInputs(next, thread);
        GroupMemoryBarrierWithGroupSync();
        const int present = samplesPresent(first, end);
        uint4 targets[outputShare];
        [UNROLL] for (int i = 0; i < outputShare; ++i)
            targets[i] = Slot(hidden + 1, i, thread).read(target + first * outputs, present);

        [FORCE_UNROLL] for (int layer = 0; layer < maxHidden; ++layer) {
            if (layer < hidden) forwardHidden(packed, layer, tiles().at(layer), false);
        }
        forwardLast(packed);
        differentiateLoss(targets, present, thread, squares);
        readInputs(x, first + stride, end, thread, next);

        [FORCE_UNROLL] for (int layer = maxHidden; layer >= 0; --layer) {
            if (layer <= hidden) {
                addBiasGradients(packed, layer, biasSums);
                addWeightGradients(layer, weightSums);
                if (layer > 0) backward(packed, layer, tiles().at(layer + 1));
            }
        }
        GroupMemoryBarrierWithGroupSync();
    }

    // A workgroup with no samples has met no barrier since it cleared the padding.
    GroupMemoryBarrierWithGroupSync();
    const Slice slice = Slice(slices, workgroup.x, begin == 0);
    slice.addGradients(weightSums, biasSums);
    slice.addSquares(squares, thread);
}
