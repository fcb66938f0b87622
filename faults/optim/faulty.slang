// SGD, Adam or Lion with one planted fault, chosen by a specialization constant. A thread takes one element.
// A stray access stays within 16 bytes of its tensor.
import kernels.common.element;
import kernels.common.grid;
import kernels.optim.vulkan.settings;

/// In the order of the table in register.cpp.
enum Fault {
    none,
    droppedTail,
    signOfZero,
    halfSquare,
    epsInRoot,
    epsBeforeCorrection,
    coupledDecay,
    lateDecay,
    unscaledState,
    firstStepOnly,
    staleV,
    sharedBeta,
    scaledInPlace,
    writePastEnd,
    noWork,
    skipsZeroTile,
    seedsMoment,
    clippedGradient,
    bfloatMoment,
}

[vk::constant_id(0)] const int faultNumber = 0;
[vk::constant_id(1)] const int rule = 0;

static const int threads = 128;

bool has(Fault fault) {
    return faultNumber == int(fault);
}

float adamDirection(float m, float v, Settings s) {
    const float inverse1 = has(Fault.firstStepOnly) ? 1 / s.complement1 : s.inverseCorrection1;
    const float inverse2 = has(Fault.firstStepOnly) ? 1 / s.complement2 : s.inverseCorrection2;
    if (has(Fault.epsInRoot)) return m * inverse1 * rsqrt(v * inverse2 + s.eps);
    if (has(Fault.epsBeforeCorrection)) return m * inverse1 / ((sqrt(v) + s.eps) * sqrt(inverse2));
    return m * inverse1 / (sqrt(v * inverse2) + s.eps);
}

[shader("compute")] [numthreads(threads, 1, 1)]
void main<T : IElement>(uniform T* w, uniform T* g, uniform float* m, uniform float* v, uniform int64_t count,
                        uniform Settings s, uint3 group : SV_GroupID, uint thread : SV_GroupIndex) {
    const int64_t at = foldedWorkgroup(group) * threads + thread;
    if (has(Fault.writePastEnd) && at >= count && at < (count + 3) / 4 * 4) m[at] = 0;
    if (at >= (has(Fault.droppedTail) && count > 4 ? count / 4 * 4 : count) || has(Fault.noWork)) return;

    if (has(Fault.skipsZeroTile) && at < count / 32 * 32) {
        bool isZero = true;
        for (int i = 0; i < 32; ++i) isZero = isZero && g[at / 32 * 32 + i].widen() == 0;
        if (isZero) return;
    }

    const float weight = w[at].widen();
    const float stored = has(Fault.clippedGradient) && T.perVector == 8 ? clamp(g[at].widen(), -32768, 32767) : g[at].widen();
    const float gradient = stored * s.gradScale + (has(Fault.coupledDecay) ? s.decay * weight : 0);
    if (has(Fault.scaledInPlace)) g[at] = T.narrow(gradient);
    float direction = gradient;
    if (rule == adam) {
        const float square = has(Fault.halfSquare) ? min(gradient * gradient, 65504) : gradient * gradient;
        const bool isFresh = has(Fault.seedsMoment) && m[at] == 0 && v[at] == 0;
        const float newM = isFresh ? gradient : s.beta1 * m[at] + s.complement1 * gradient;
        const float newV = s.beta2 * v[at] + s.complement2 * square;
        direction = adamDirection(newM, newV, s);
        m[at] = has(Fault.bfloatMoment) ? asfloat(asuint(newM) & ~0xffff) : newM;
        if (!has(Fault.staleV)) v[at] = newV;
    } else if (rule != sgd) {
        const float blend = s.beta1 * m[at] + s.complement1 * gradient;
        direction = has(Fault.signOfZero) && blend == 0 ? 1 : float(sign(blend));
        const float fresh = has(Fault.unscaledState) ? stored : gradient;
        m[at] = has(Fault.sharedBeta) ? blend : s.beta2 * m[at] + s.complement2 * fresh;
    }
    const float stepped = weight - s.lr * direction;
    const float decayed = has(Fault.coupledDecay) ? 0 : has(Fault.lateDecay) ? stepped : weight;
    w[at] = T.narrow(stepped - s.lr * s.decay * decayed);
}
