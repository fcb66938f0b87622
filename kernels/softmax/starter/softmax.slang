// A plain softmax to start from: one row a thread, read three times and summed serially in f32. Latency
// bounds it. T is the case's element type.

[[vk::binding(0)]] StructuredBuffer<T> x;
[[vk::binding(1)]] RWStructuredBuffer<T> y;

/// In the order of the manifest's `scalars`.
struct Scalars {
    uint rows, cols, isLog;
    float scale;
};

[[vk::push_constant]] ConstantBuffer<Scalars> s;

static const uint threads = 64;

[shader("compute")]
[numthreads(threads, 1, 1)]
void main(uint3 workgroup : SV_GroupID, uint thread : SV_GroupIndex) {
    const uint row = (workgroup.y * 65535 + workgroup.x) * threads + thread;
    if (row >= s.rows) return;
    const uint first = row * s.cols;

    float peak = float(x[first]);
    for (uint i = 1; i < s.cols; ++i) peak = max(peak, float(x[first + i]));

    float sum = 0;
    for (uint i = 0; i < s.cols; ++i) sum += exp(s.scale * (float(x[first + i]) - peak));

    for (uint i = 0; i < s.cols; ++i) {
        const float shifted = s.scale * (float(x[first + i]) - peak);
        y[first + i] = T(s.isLog != 0 ? shifted - log(sum) : exp(shifted) / sum);
    }
}
