// A plain 3D weight gradient to start from: one element of dw a thread, summed serially in f32 over all the
// pixels. Nothing is reused, and a fast kernel would split the sum. T is the case's element type.

[[vk::binding(0)]] StructuredBuffer<T> x;
[[vk::binding(1)]] StructuredBuffer<T> dy;
[[vk::binding(2)]] RWStructuredBuffer<T> dw;
[[vk::binding(3)]] RWStructuredBuffer<T> dbias;

/// In the order of the manifest's `scalars`.
struct Sizes {
    int n, c, k, groups, hasBias, layoutLast;
    int inD, outD, filterD, strideD, dilationD, padD;
    int inH, outH, filterH, strideH, dilationH, padH;
    int inW, outW, filterW, strideW, dilationW, padW;
};

[[vk::push_constant]] ConstantBuffer<Sizes> s;

static const int threads = 256;

/// Each tensor is [item, channel, position], or [item, position, channel] in the layout `last`.
int index(int item, int channel, int channels, int position, int positions) {
    return s.layoutLast != 0 ? (item * positions + position) * channels + channel
                             : (item * channels + channel) * positions + position;
}

[shader("compute")]
[numthreads(threads, 1, 1)]
void main(uint3 group : SV_GroupID, uint thread : SV_GroupIndex) {
    const int element = int((group.y * 65535 + group.x) * threads + thread);
    const int positions = s.inD * s.inH * s.inW;
    const int outputs = s.outD * s.outH * s.outW;
    const int taps = s.filterD * s.filterH * s.filterW;
    const int channels = s.c / s.groups;
    const int filters = s.k / s.groups;
    if (element >= s.k * channels * taps) return;
    const int filter = element / (channels * taps);
    const int tap = s.layoutLast != 0 ? element / channels % taps : element % taps;
    const int channel = filter / filters * channels + (s.layoutLast != 0 ? element : element / taps) % channels;

    float sum = 0;
    float biasSum = 0;
    for (int pixel = 0; pixel < s.n * outputs; ++pixel) {
        const int sample = pixel / outputs;
        const int output = pixel % outputs;
        const float gradient = float(dy[index(sample, filter, s.k, output, outputs)]);
        biasSum += gradient;
        const int slice = output / s.outW / s.outH * s.strideD - s.padD + tap / s.filterW / s.filterH * s.dilationD;
        const int row = output / s.outW % s.outH * s.strideH - s.padH + tap / s.filterW % s.filterH * s.dilationH;
        const int column = output % s.outW * s.strideW - s.padW + tap % s.filterW * s.dilationW;
        if (slice < 0 || slice >= s.inD) continue;
        if (row < 0 || row >= s.inH) continue;
        if (column < 0 || column >= s.inW) continue;
        sum += gradient * float(x[index(sample, channel, s.c, (slice * s.inH + row) * s.inW + column, positions)]);
    }
    dw[element] = T(sum);
    if (s.hasBias != 0 && element % (channels * taps) == 0) dbias[filter] = T(biasSum);
}
