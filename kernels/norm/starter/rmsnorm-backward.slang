// A plain backward pass of RMS norm to start from. The first launch takes one row a thread, for dx. The
// second takes one column a thread, for dgamma. Sums are serial, in f32. Latency bounds it. T is the
// case's element type.

[[vk::binding(0)]] StructuredBuffer<T> dy;
[[vk::binding(1)]] StructuredBuffer<T> x;
[[vk::binding(2)]] StructuredBuffer<T> gamma;
[[vk::binding(3)]] StructuredBuffer<float> rstd;
[[vk::binding(4)]] RWStructuredBuffer<T> dx;
[[vk::binding(5)]] RWStructuredBuffer<float> dgamma;

/// In the order of the manifest's `scalars`.
struct Scalars {
    uint rows, cols, hasGamma, hasSwish;
};

[[vk::push_constant]] ConstantBuffer<Scalars> s;

static const uint threads = 64;

float gain(uint column) {
    return s.hasGamma != 0 ? float(gamma[column]) : 1.0;
}

float normalised(uint row, uint at) {
    return float(x[at]) * rstd[row];
}

/// dy times the activation's slope.
float incoming(uint row, uint column, uint at) {
    if (s.hasSwish == 0) return float(dy[at]);
    const float u = gain(column) * normalised(row, at);
    const float gate = 1 / (1 + exp(-u));
    return float(dy[at]) * gate * (1 + u * (1 - gate));
}

[shader("compute")]
[numthreads(threads, 1, 1)]
void inputGradient(uint3 workgroup : SV_GroupID, uint thread : SV_GroupIndex) {
    const uint row = (workgroup.y * 65535 + workgroup.x) * threads + thread;
    if (row >= s.rows) return;
    const uint size = s.cols;

    float weighted = 0;
    for (uint i = 0; i < size; ++i) {
        const uint at = row * size + i;
        const float g = incoming(row, i, at) * gain(i);
        weighted += g * normalised(row, at);
    }

    for (uint i = 0; i < size; ++i) {
        const uint at = row * size + i;
        const float g = incoming(row, i, at) * gain(i);
        dx[at] = T(rstd[row] * (g - normalised(row, at) * weighted / float(size)));
    }
}

[shader("compute")]
[numthreads(threads, 1, 1)]
void affineGradient(uint3 workgroup : SV_GroupID, uint thread : SV_GroupIndex) {
    const uint column = (workgroup.y * 65535 + workgroup.x) * threads + thread;
    if (column >= s.cols || s.hasGamma == 0) return;

    float weighted = 0;
    for (uint row = 0; row < s.rows; ++row) {
        const uint at = row * s.cols + column;
        const float d = incoming(row, column, at);
        weighted += d * normalised(row, at);
    }
    dgamma[column] = weighted;
}
