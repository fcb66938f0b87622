// What every reduction shares.
module reduction;

/// What is known of part of a row. Shared memory cannot be generic, so it passes through as three floats.
public interface ISummary {
    public static This of(float3 values);
    public float3 values();

    [mutating] public void add(This other);
}

public interface ILaneSummary : ISummary {
    /// Merges each aligned run of `lanes` in the subgroup, a power of two. Every lane must call it.
    public This laneMerged(int lanes);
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

[ForceInline] public float laneMax(float value, int lanes) {
    [unroll] for (int mask = lanes / 2; mask > 0; mask /= 2)
        value = max(value, WaveReadLaneAt(value, int(WaveGetLaneIndex()) ^ mask));
    return value;
}
