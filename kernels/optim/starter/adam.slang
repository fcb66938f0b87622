// A plain Adam step to start from: one element a thread. Memory bandwidth bounds it, and wider loads
// would reach more of it. T is the case's element type.

[[vk::binding(0)]] RWStructuredBuffer<T> w;
[[vk::binding(1)]] StructuredBuffer<T> g;
[[vk::binding(2)]] RWStructuredBuffer<float> m;
[[vk::binding(3)]] RWStructuredBuffer<float> v;

/// In the order of the manifest's `scalars`.
struct Scalars {
    uint count;
    float lr, decay, gradScale, beta1, beta2, eps, step;
};

[[vk::push_constant]] ConstantBuffer<Scalars> s;

static const uint threads = 64;

float correction(float beta) {
    return beta > 0 ? 1 - pow(beta, s.step) : 1;
}

[shader("compute")]
[numthreads(threads, 1, 1)]
void main(uint3 workgroup : SV_GroupID, uint thread : SV_GroupIndex) {
    const uint i = (workgroup.y * 65535 + workgroup.x) * threads + thread;
    if (i >= s.count) return;
    const float weight = float(w[i]);
    const float gradient = float(g[i]) * s.gradScale;
    m[i] = s.beta1 * m[i] + (1 - s.beta1) * gradient;
    v[i] = s.beta2 * v[i] + (1 - s.beta2) * gradient * gradient;
    const float direction = m[i] / correction(s.beta1) / (sqrt(v[i] / correction(s.beta2)) + s.eps);
    w[i] = T(weight - s.lr * (direction + s.decay * weight));
}
