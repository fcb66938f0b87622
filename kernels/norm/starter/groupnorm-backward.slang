// A plain backward pass of group norm to start from. The first launch takes one group a thread, for dx.
// The second takes one channel a thread, for dgamma and dbeta. Sums are serial, in f32. Latency bounds it.
// T is the case's element type.

[[vk::binding(0)]] StructuredBuffer<T> dy;
[[vk::binding(1)]] StructuredBuffer<T> x;
[[vk::binding(2)]] StructuredBuffer<T> gamma;
[[vk::binding(3)]] StructuredBuffer<T> beta;
[[vk::binding(4)]] StructuredBuffer<float> mean;
[[vk::binding(5)]] StructuredBuffer<float> rstd;
[[vk::binding(6)]] RWStructuredBuffer<T> dx;
[[vk::binding(7)]] RWStructuredBuffer<float> dgamma;
[[vk::binding(8)]] RWStructuredBuffer<float> dbeta;

/// In the order of the manifest's `scalars`.
struct Scalars {
    uint n, c, spatial, groups, layoutLast, hasGamma, hasBeta, hasSwish;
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

float gain(uint c) {
    return s.hasGamma != 0 ? float(gamma[c]) : 1.0;
}

float normalised(uint group, uint at) {
    return (float(x[at]) - mean[group]) * rstd[group];
}

/// dy times the activation's slope.
float incoming(uint group, uint c, uint at) {
    if (s.hasSwish == 0) return float(dy[at]);
    const float u = gain(c) * normalised(group, at) + (s.hasBeta != 0 ? float(beta[c]) : 0.0);
    const float gate = 1 / (1 + exp(-u));
    return float(dy[at]) * gate * (1 + u * (1 - gate));
}

[shader("compute")]
[numthreads(threads, 1, 1)]
void inputGradient(uint3 workgroup : SV_GroupID, uint thread : SV_GroupIndex) {
    const uint group = (workgroup.y * 65535 + workgroup.x) * threads + thread;
    if (group >= s.n * s.groups) return;
    const uint size = s.c / s.groups * s.spatial;

    float plain = 0;
    float weighted = 0;
    for (uint i = 0; i < size; ++i) {
        const uint at = index(group, i);
        const float g = incoming(group, channel(group, i), at) * gain(channel(group, i));
        plain += g;
        weighted += g * normalised(group, at);
    }

    for (uint i = 0; i < size; ++i) {
        const uint at = index(group, i);
        const float g = incoming(group, channel(group, i), at) * gain(channel(group, i));
        dx[at] = T(rstd[group] * (g - (plain + normalised(group, at) * weighted) / float(size)));
    }
}

[shader("compute")]
[numthreads(threads, 1, 1)]
void affineGradient(uint3 workgroup : SV_GroupID, uint thread : SV_GroupIndex) {
    const uint c = (workgroup.y * 65535 + workgroup.x) * threads + thread;
    if (c >= s.c || s.hasGamma == 0) return;

    float plain = 0;
    float weighted = 0;
    const uint groupChannels = s.c / s.groups;
    for (uint i = 0; i < s.n * s.spatial; ++i) {
        const uint group = i / s.spatial * s.groups + c / groupChannels;
        const uint at = index(group, c % groupChannels * s.spatial + i % s.spatial);
        const float d = incoming(group, c, at);
        plain += d;
        weighted += d * normalised(group, at);
    }
    dgamma[c] = weighted;
    if (s.hasBeta != 0) dbeta[c] = plain;
}
