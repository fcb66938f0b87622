// What the backward kernels share. With d = dy times the activation's slope and g = d * gamma:
// dx = rstd * (g - mean(g) - normal * mean(g * normal)), dgamma = sum(d * normal) and dbeta = sum(d).
module backward;

import kernels.common.element;
import kernels.common.reduction;
__exported import kernels.norm.vulkan.common;

/// The sums of some terms times the normalised x, and of the terms alone. The terms are g over a group, or d
/// over a channel.
public struct Sums : ILaneSummary {
    public float weighted = 0;
    public float plain = 0;

    public static Sums of(float3 values) { return {values.x, values.y}; }
    public float3 values() { return float3(weighted, plain, 0); }

    [mutating] public void add(Sums other) {
        weighted += other.weighted;
        plain += other.plain;
    }

    [mutating] public void addTerm(float term, float normal) { add({term * normal, term}); }
    public Sums times(float factor) { return {weighted * factor, plain * factor}; }
    [ForceInline] public Sums laneMerged(int lanes) { return {laneSum(weighted, lanes), laneSum(plain, lanes)}; }
}

/// What the forward pass saved of a group.
public struct Saved {
    public float mean = 0;
    public float rstd = 0;

    public float normal(float x) { return x * rstd - mean * rstd; }

    /// `means` is the group's sums over its size.
    public float dx(Form form, float g, float normal, Sums means) {
        return rstd * (g - (form.isCentred() ? means.plain : 0) - normal * means.weighted);
    }
}

public struct Inputs<T : IElement> {
    public T* dy;
    public T* x;
    public Affine<T> affine;
    public float* mean;
    public float* rstd;

    public Saved saved(Form form, int64_t group) { return {form.isCentred() ? mean[group] : 0, rstd[group]}; }
}

/// Where a tiled kernel leaves its sums, and where the second pass of a split one finds each group's total.
public struct Partials {
    public Sums* channels;
    public Sums* groups;
    public Sums* groupSums;
}

/// d
public float throughActivation(Form form, float dy, float normal, float gamma, float beta) {
    if (!form.hasSwish()) return dy;
    const float u = normal * gamma + beta;
    const float gate = 1 / inverseSigmoid(u);
    return dy * (gate + gate * (u - u * gate));
}
