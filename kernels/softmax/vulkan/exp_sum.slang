// What the softmax kernels share.
module exp_sum;

import kernels.common.reduction;

static const float log2E = 1.442695041;

/// Of part of a row: its largest x, and the sum of 2^(rate * (x - peak)). The peak is never -inf, so a part
/// that is all masked has a sum of zero. The difference comes before the product, which keeps masks such as
/// -1e30 exact.
public struct ExpSum : ILaneSummary {
    public float peak, sum, rate;

    public static ExpSum empty(float scale) { return {asfloat(0xff7fffff), 0, scale * log2E}; }
    public static ExpSum of(float3 values) { return {values.x, values.y, values.z}; }
    public float3 values() { return float3(peak, sum, rate); }

    public float term(float x) { return exp2((x - peak) * rate); }

    [mutating] public void add(ExpSum other) {
        const float ownPeak = peak;
        peak = max(peak, other.peak);
        sum = sum * term(ownPeak) + other.sum * term(other.peak);
    }

    [ForceInline] public ExpSum laneMerged(int lanes) {
        ExpSum all = {laneMax(peak, lanes), 0, rate};
        all.sum = laneSum(sum * all.term(peak), lanes);
        return all;
    }
}

/// A whole row's, ready for its outputs.
public struct Normaliser {
    public float peak, scale, inverseSum, logSum;

    public static Normaliser of(ExpSum row, float scale) { return {row.peak, scale, 1 / row.sum, log(row.sum)}; }

    public float output(float x, bool isLog) {
        return isLog ? (x - peak) * scale - logSum : exp2((x - peak) * (scale * log2E)) * inverseSum;
    }
}
