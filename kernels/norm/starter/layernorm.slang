// A plain layer norm to start from: one row a thread, read three times and summed serially in f32. Latency
// bounds it. T is the case's element type.

[[vk::binding(0)]] StructuredBuffer<T> x;
[[vk::binding(1)]] StructuredBuffer<T> gamma;
[[vk::binding(2)]] StructuredBuffer<T> beta;
[[vk::binding(3)]] RWStructuredBuffer<T> y;
[[vk::binding(4)]] RWStructuredBuffer<float> mean;
[[vk::binding(5)]] RWStructuredBuffer<float> rstd;

/// In the order of the manifest's `scalars`.
struct Scalars {
    uint rows, cols, hasGamma, hasBeta;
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

    float sum = 0;
    for (uint i = 0; i < size; ++i) sum += float(x[row * size + i]);
    const float centre = sum / float(size);

    float squares = 0;
    for (uint i = 0; i < size; ++i) {
        const float deviation = float(x[row * size + i]) - centre;
        squares += deviation * deviation;
    }
    const float scale = rsqrt(squares / float(size) + s.eps);

    for (uint i = 0; i < size; ++i) {
        float value = (float(x[row * size + i]) - centre) * scale;
        if (s.hasGamma != 0) value *= float(gamma[i]);
        if (s.hasBeta != 0) value += float(beta[i]);
        y[row * size + i] = T(value);
    }
    mean[row] = centre;
    rstd[row] = scale;
}
