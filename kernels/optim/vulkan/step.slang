// One step of SGD, Adam or Lion. A workgroup takes a tile of `threads * depth` runs of four elements, and
// each thread loads all its runs before it stores any. Four elements make 16 bytes of f32 state; the last,
// partial tile goes one element at a time. Nothing is reused, so memory bandwidth bounds it.
import kernels.common.element;
import kernels.common.grid;
import kernels.optim.vulkan.settings;

[vk::constant_id(0)] const int rule = 0;
[vk::constant_id(1)] const int threads = 256;
[vk::constant_id(2)] const int depth = 1;

struct Run {
    float4 w, g, m, v;

    [mutating] void update(Settings s) {
        g *= s.gradScale;
        float4 direction = g;
        if (rule == adam) {
            m = s.beta1 * m + s.complement1 * g;
            v = s.beta2 * v + s.complement2 * g * g;
            direction = m * s.inverseCorrection1 / (sqrt(v * s.inverseCorrection2) + s.eps);
        } else if (rule != sgd) {
            direction = float4(sign(s.beta1 * m + s.complement1 * g));
            m = s.beta2 * m + s.complement2 * g;
        }
        w -= s.lr * (direction + s.decay * w);
    }
}

[shader("compute")] [numthreads(threads, 1, 1)]
void main<T : IElement>(uniform T* w, uniform T* g, uniform float* m, uniform float* v, uniform int64_t count,
                        uniform Settings settings, uint3 group : SV_GroupID, uint thread : SV_GroupIndex) {
    const int tile = 4 * threads * depth;
    const int64_t start = foldedWorkgroup(group) * tile;
    if (start + tile > count) {
        for (int64_t at = start + thread; at < count; at += threads) {
            Run run = {float4(w[at].widen()), float4(g[at].widen()), float4(0), float4(0)};
            if (rule != sgd) run.m = m[at];
            if (rule == adam) run.v = v[at];
            run.update(settings);
            w[at] = T.narrow(run.w.x);
            if (rule != sgd) m[at] = run.m.x;
            if (rule == adam) v[at] = run.v.x;
        }
        return;
    }

    Run runs[depth];
    [unroll] for (int i = 0; i < depth; ++i) {
        const int64_t at = start + 4 * (i * threads + thread);
        runs[i] = {loadFour(w + at), loadFour(g + at), float4(0), float4(0)};
        if (rule != sgd) runs[i].m = loadFour(m + at);
        if (rule == adam) runs[i].v = loadFour(v + at);
    }
    [unroll] for (int i = 0; i < depth; ++i) {
        const int64_t at = start + 4 * (i * threads + thread);
        runs[i].update(settings);
        storeFour(w + at, runs[i].w);
        if (rule != sgd) storeFour(m + at, runs[i].m);
        if (rule == adam) storeFour(v + at, runs[i].v);
    }
}
