// A plain SGD step to start from: one element a thread. Memory bandwidth bounds it, and wider loads
// would reach more of it. T is the case's element type.

[[vk::binding(0)]] RWStructuredBuffer<T> w;
[[vk::binding(1)]] StructuredBuffer<T> g;

/// In the order of the manifest's `scalars`.
struct Scalars {
    uint count;
    float lr, decay, gradScale;
};

[[vk::push_constant]] ConstantBuffer<Scalars> s;

static const uint threads = 64;

[shader("compute")]
[numthreads(threads, 1, 1)]
void main(uint3 workgroup : SV_GroupID, uint thread : SV_GroupIndex) {
    const uint i = (workgroup.y * 65535 + workgroup.x) * threads + thread;
    if (i >= s.count) return;
    const float weight = float(w[i]);
    const float gradient = float(g[i]) * s.gradScale;
    w[i] = T(weight - s.lr * (gradient + s.decay * weight));
}
