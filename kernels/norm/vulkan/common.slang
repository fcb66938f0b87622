// What the normalisation kernels share.
module common;

import kernels.common.element;
import kernels.common.reduction;

/// Which normalisation it is, in the bits of `form_bits` in arguments.hpp.
public struct Form {
    public uint bits;

    public bool isCentred() { return (bits & 1) != 0; }
    public bool hasGamma() { return (bits & 2) != 0; }
    public bool readsBeta() { return (bits & 4) != 0; }
    public bool hasSwish() { return (bits & 8) != 0; }
    public bool hasF32Affine() { return (bits & 16) != 0; }
    public bool writesDbeta() { return (bits & 32) != 0; }
}

/// Of the channels of one vector.
public struct AffineVector {
    public float gamma[maxPerVector];
    public float beta[maxPerVector];
}

/// Gamma and beta, which are ones and zeros where the form has none. Some forms hold them in f32.
public struct Affine<T : IElement> {
    public T* gammas;
    public T* betas;

    /// Gamma in x, and beta in y.
    public float2 at(Form form, int64_t channel) {
        return float2(form.hasGamma() ? element(form, gammas, channel) : 1,
                      form.readsBeta() ? element(form, betas, channel) : 0);
    }

    [ForceInline] public AffineVector vectorAt(Form form, int64_t channel) {
        AffineVector own = {};
        [ForceUnroll] for (int i = 0; i < T.perVector; ++i) own.gamma[i] = 1;
        if (form.hasGamma()) own.gamma = elements(form, gammas, channel);
        if (form.readsBeta()) own.beta = elements(form, betas, channel);
        return own;
    }

    static float element(Form form, T* tensor, int64_t channel) {
        return form.hasF32Affine() ? ((float*)tensor)[channel] : tensor[channel].widen();
    }

    [ForceInline] static float[maxPerVector] elements(Form form, T* tensor, int64_t channel) {
        float values[maxPerVector] = {};
        if (form.hasF32Affine()) {
            [ForceUnroll] for (int i = 0; i < T.perVector; i += 4) {
                const float4 four = loadFour((float*)tensor + channel + i);
                [ForceUnroll] for (int j = 0; j < 4; ++j) values[i + j] = four[j];
            }
        } else {
            values = loadVector(tensor + channel);
        }
        return values;
    }
}

/// The tensors of the forward pass.
public struct Tensors<T : IElement> {
    public T* x;
    public Affine<T> affine;
    public T* y;
    public float* mean;
    public float* rstd;
}

/// The count, the mean, and the sum of squared deviations from that mean, of part of a group. Where the form
/// is not centred, the mean stays zero.
public struct Moments : ILaneSummary {
    public float count = 0;
    public float mean = 0;
    public float squares = 0;

    public static Moments of(float3 values) { return {values.x, values.y, values.z}; }
    public float3 values() { return float3(count, mean, squares); }

    [mutating] public void add(Moments other) {
        const float gap = other.mean - mean;
        const float share = other.count / max(count + other.count, 1);
        mean += gap * share;
        squares += other.squares + gap * gap * count * share;
        count += other.count;
    }

    [ForceInline] public Moments laneMerged(int lanes) {
        Moments all = {};
        all.count = laneSum(count, lanes);
        all.mean = laneSum(count * mean, lanes) / max(all.count, 1);
        const float gap = mean - all.mean;
        all.squares = laneSum(squares + count * gap * gap, lanes);
        return all;
    }

    public float rstd(float eps) { return rsqrt(squares / count + eps); }
}

/// 1 / sigmoid(u)
public float inverseSigmoid(float u) {
    return 1 + exp2(u * -1.442695041);
}

public float activate(Form form, float u) {
    return form.hasSwish() ? u / inverseSigmoid(u) : u;
}
