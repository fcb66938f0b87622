// Normalisation with one planted fault, chosen by a specialization constant. A workgroup takes one
// group and reads it three times. No fault hangs, and a stray access stays within 16 bytes of its tensor.
import kernels.common.element;
import kernels.common.grid;
import kernels.norm.vulkan.common;

/// In the order of the table in register.cpp.
enum Fault {
    none,
    gridLimit,
    droppedTail,
    paddedVariance,
    subgroupSize,
    powerOfTwo,
    sharedGamma,
    wrongLayout,
    oneChannelPerVector,
    halfSum,
    halfSquares,
    rawMoments,
    unbiased,
    overflowingSwish,
    clampedSwish,
    epsOutsideRoot,
    fixedEps,
    missingBarrier,
    unwrittenRstd,
    blendedOutput,
    centredInPlace,
    readPastEnd,
    writePastEnd,
    dividesByGamma,
    skipsDeadGroup,
    halfDeviation,
    lostTile,
    bfloatSum,
    centredRms,
    gammaPlusOne,
}

[vk::constant_id(0)] const int faultNumber = 0;
[vk::constant_id(1)] const int assumedSubgroupSize = 64;

static const int threads = 128;

groupshared float sums[threads];
groupshared float total;

bool has(Fault fault) {
    return faultNumber == int(fault);
}

/// `zero` is not known to the compiler, which might otherwise drop the rounding.
float roundToHalf(float value, float zero) {
    return unpackHalves(packHalves(value, 0) | asuint(zero)).x;
}

float workgroupSum(float value, int thread) {
    if (has(Fault.subgroupSize)) {
        value = WaveActiveSum(value);
        if (thread % assumedSubgroupSize != 0) value = 0;
    }
    sums[thread] = value;
    GroupMemoryBarrierWithGroupSync();
    if (thread == threads - 1) {
        float sum = 0;
        for (int i = 0; i < threads; ++i) sum += sums[i];
        total = sum;
    }
    if (!has(Fault.missingBarrier)) GroupMemoryBarrierWithGroupSync();
    const float result = total;
    GroupMemoryBarrierWithGroupSync();
    return result;
}

struct Shape {
    int totalGroups, groups, groupChannels, spatial, channelsLast;

    int size() { return groupChannels * spatial; }

    /// Where the group's element `i`, counted channels first, lies in x and y.
    int offset(int group, int i) {
        if (channelsLast == 0 || has(Fault.wrongLayout)) return group * size() + i;
        return (group / groups * spatial + i % spatial) * groups * groupChannels + channel(group, i);
    }

    int channel(int group, int i) { return group % groups * groupChannels + i / spatial; }
}

/// A tile of 16 elements, two thirds into a long group.
bool isLost(int i, int size) {
    return has(Fault.lostTile) && size > 16384 && i / 16 == size / 24;
}

float faultyActivation(Form form, float u) {
    if (has(Fault.overflowingSwish)) return u * exp(u) / (1 + exp(u));
    if (has(Fault.clampedSwish)) return u / (1 + exp(-clamp(u, -10, 10)));
    return activate(form, u);
}

[shader("compute")] [numthreads(threads, 1, 1)]
void main<T : IElement>(uniform Tensors<T> tensors, uniform Shape shape, uniform Form form, uniform float eps, uniform float zero,
                        uint3 workgroup : SV_GroupID, uint index : SV_GroupIndex) {
    const int group = has(Fault.gridLimit) ? int(workgroup.x) : int(foldedWorkgroup(workgroup));
    if (group >= shape.totalGroups) return;
    const int thread = int(index);
    const int size = shape.size();
    const int padded = (size + 3) / 4 * 4;
    int summed = size;
    if (has(Fault.droppedTail) && size > 4) summed = size / 4 * 4;
    if (has(Fault.powerOfTwo)) summed = 1 << firstbithigh(size);

    // The count loses the tile too, so that only its difference from the rest shows.
    const int lost = isLost(size / 24 * 16, size) ? 16 : 0;

    float sum = 0;
    for (int i = thread; i < summed; i += threads) {
        if (!isLost(i, size)) sum += tensors.x[shape.offset(group, i)].widen();
    }
    if (has(Fault.readPastEnd) && size + thread < padded) sum += zero * tensors.x[(group + 1) * size + thread].widen();
    if (has(Fault.bfloatSum)) sum = asfloat(asuint(sum) & ~0xffff);
    sum = workgroupSum(sum, thread);
    if (!form.isCentred() && !has(Fault.centredRms)) sum = 0;
    const float mean = (has(Fault.halfSum) ? roundToHalf(sum, zero) : sum) / float(summed - lost);

    float squares = 0;
    for (int i = thread; i < (has(Fault.paddedVariance) ? padded : summed); i += threads) {
        float x = 0;
        if (i < size) x = tensors.x[shape.offset(group, i)].widen();
        if (isLost(i, size)) continue;
        const float deviation = has(Fault.rawMoments) ? x : x - mean;
        squares += has(Fault.halfSquares) ? min(deviation * deviation, 65504) : deviation * deviation;
    }
    float variance = workgroupSum(squares, thread) / float(has(Fault.unbiased) ? max(size - 1, 1) : summed - lost);
    if (has(Fault.rawMoments)) variance = max(variance - mean * mean, 0);
    const float rstd = has(Fault.epsOutsideRoot) ? 1 / (sqrt(variance) + eps)
                                                 : rsqrt(variance + (has(Fault.fixedEps) ? 1e-6 : eps));

    for (int i = thread; i < size; i += threads) {
        const int at = shape.offset(group, i);
        const int channel =
            shape.channel(has(Fault.sharedGamma) ? 0 : group, has(Fault.oneChannelPerVector) ? i / 4 * 4 : i);
        float deviation = tensors.x[at].widen() - mean;
        if (has(Fault.halfDeviation)) deviation = clamp(deviation, -65504, 65504);
        if (has(Fault.centredInPlace)) tensors.x[at] = T.narrow(deviation);
        const float2 affine = tensors.affine.at(form, channel);
        const float gamma = affine.x + (has(Fault.gammaPlusOne) && form.hasGamma() ? 1 : 0);
        float y = faultyActivation(form, deviation * rstd * gamma + affine.y);
        // Without `zero`, the compiler may cancel the two gammas.
        if (has(Fault.dividesByGamma)) y = faultyActivation(form, gamma * (deviation * rstd + affine.y / (gamma + zero)));
        if (has(Fault.skipsDeadGroup) && mean == 0 && variance == 0) y = 0;
        if (has(Fault.blendedOutput)) y += zero * tensors.y[at].widen();
        tensors.y[at] = T.narrow(y);
    }
    if (has(Fault.writePastEnd) && group == shape.totalGroups - 1 && size + thread < padded)
        tensors.y[(group + 1) * size + thread] = T.narrow(0);
    if (thread == 0) {
        if (form.isCentred()) tensors.mean[group] = mean;
        if (!has(Fault.unwrittenRstd)) tensors.rstd[group] = rstd;
    }
}
