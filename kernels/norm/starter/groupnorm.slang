// A plain group norm to start from: one group a thread, read three times and summed serially in f32.
// Latency bounds it. T is the case's element type.

[[vk::binding(0)]] StructuredBuffer<T> x;
[[vk::binding(1)]] StructuredBuffer<T> gamma;
[[vk::binding(2)]] StructuredBuffer<T> beta;
[[vk::binding(3)]] RWStructuredBuffer<T> y;
[[vk::binding(4)]] RWStructuredBuffer<float> mean;
[[vk::binding(5)]] RWStructuredBuffer<float> rstd;

/// In the order of the manifest's `scalars`.
struct Scalars {
    uint n, c, spatial, groups, layoutLast, hasGamma, hasBeta;
    float eps;
};

[[vk::push_constant]] ConstantBuffer<Scalars> s;

static const uint threads = 64;

/// The channel of a group's element `i`. Groups are numbered through all the samples.
uint channel(uint group, uint i) {
    return group % s.groups * (s.c / s.groups) + i / s.spatial;
}

/// Where that element lies: [sample, channel, position], or [sample, position, channel] in the layout `last`.
uint index(uint group, uint i) {
    const uint sample = group / s.groups;
    return s.layoutLast != 0 ? (sample * s.spatial + i % s.spatial) * s.c + channel(group, i)
                             : (sample * s.c + channel(group, i)) * s.spatial + i % s.spatial;
}

[shader("compute")]
[numthreads(threads, 1, 1)]
void main(uint3 workgroup : SV_GroupID, uint thread : SV_GroupIndex) {
    const uint group = (workgroup.y * 65535 + workgroup.x) * threads + thread;
    if (group >= s.n * s.groups) return;
    const uint size = s.c / s.groups * s.spatial;

    float sum = 0;
    for (uint i = 0; i < size; ++i) sum += float(x[index(group, i)]);
    const float centre = sum / float(size);

    float squares = 0;
    for (uint i = 0; i < size; ++i) {
        const float deviation = float(x[index(group, i)]) - centre;
        squares += deviation * deviation;
    }
    const float scale = rsqrt(squares / float(size) + s.eps);

    for (uint i = 0; i < size; ++i) {
        float value = (float(x[index(group, i)]) - centre) * scale;
        if (s.hasGamma != 0) value *= float(gamma[channel(group, i)]);
        if (s.hasBeta != 0) value += float(beta[channel(group, i)]);
        y[index(group, i)] = T(value);
    }
    mean[group] = centre;
    rstd[group] = scale;
}
