// A plain RMS norm to start from: one row a thread, read twice and summed serially in f32. Latency bounds
// it. T is the case's element type.

[[vk::binding(0)]] StructuredBuffer<T> x;
[[vk::binding(1)]] StructuredBuffer<T> gamma;
[[vk::binding(2)]] RWStructuredBuffer<T> y;
[[vk::binding(3)]] RWStructuredBuffer<float> rstd;

/// In the order of the manifest's `scalars`.
struct Scalars {
    uint rows, cols, hasGamma;
    float eps;
};

[[vk::push_constant]] ConstantBuffer<Scalars> s;

static const uint threads = 64;

[shader("compute")]
[numthreads(threads, 1, 1)]
void main(uint3 workgroup : SV_GroupID, uint thread : SV_GroupIndex) {
    const uint row = (workgroup.y * 65535 + workgroup.x) * threads + thread;
    if (row >= s.rows) return;
    const uint size = s.cols;

    float squares = 0;
    for (uint i = 0; i < size; ++i) squares += float(x[row * size + i]) * float(x[row * size + i]);
    const float scale = rsqrt(squares / float(size) + s.eps);

    for (uint i = 0; i < size; ++i) {
        float value = float(x[row * size + i]) * scale;
        if (s.hasGamma != 0) value *= float(gamma[i]);
        y[row * size + i] = T(value);
    }
    rstd[row] = scale;
}
