// What the normalisation kernels share.
module common;

import kernels.common.element;

/// The count, the mean, and the sum of squared deviations from that mean, of part of a group.
public struct Moments {
    public float count = 0;
    public float mean = 0;
    public float squares = 0;

    [mutating] public void add(Moments other) {
        const float gap = other.mean - mean;
        const float share = other.count / max(count + other.count, 1);
        mean += gap * share;
        squares += other.squares + gap * gap * count * share;
        count += other.count;
    }

    public float rstd(float eps) { return rsqrt(squares / count + eps); }
}

public struct Tensors<T : IElement> {
    public T* x;
    public float* gamma;
    public float* beta;
    public T* y;
    public float* mean;
    public float* rstd;
}

/// A tiled kernel does the `whole` job, or one of the two passes of a split reduction.
public enum Phase { whole, measure, apply }

public float swish(float u) {
    return u / (1 + exp2(u * -1.442695041));
}

/// The same 16 bytes, for a pass that follows `result`. Left alone, a compiler widens halves once and
/// keeps the floats, which takes twice the registers. It does not know that the workgroup's z is zero.
public uint4 afresh<T : IElement>(uint4 bits, uint3 workgroup, float result) {
    return T.perVector == 4 ? bits : bits ^ (workgroup.z & asuint(result));
}

/// A loop's limit that the compiler cannot see. Without a branch between one vector's output and the next, it
/// computes them all before it stores any, and spills registers.
public int unforeseen(int limit, uint3 workgroup) {
    return limit + int(workgroup.z);
}

/// The thread's number, such that each subgroup has consecutive ones. The subgroups must be full.
public int threadInWorkgroup(int subgroupSize) {
    return int(WaveGetWaveIndex()) * subgroupSize + int(WaveGetLaneIndex());
}

/// The sum over each aligned run of `lanes` in the subgroup, a power of two. Every lane must call it.
[ForceInline] public float laneSum(float value, int lanes) {
    [unroll] for (int mask = lanes / 2; mask > 0; mask /= 2)
        value += WaveReadLaneAt(value, int(WaveGetLaneIndex()) ^ mask);
    return value;
}

[ForceInline] public Moments laneMerge(Moments own, int lanes) {
    Moments all = {};
    all.count = laneSum(own.count, lanes);
    all.mean = laneSum(own.count * own.mean, lanes) / max(all.count, 1);
    const float gap = own.mean - all.mean;
    all.squares = laneSum(own.squares + own.count * gap * gap, lanes);
    return all;
}
