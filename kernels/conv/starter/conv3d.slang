// A plain 3D convolution to start from: one output a thread, summed serially in f32. Nothing is reused,
// so loads bound it. T is the case's element type.

[[vk::binding(0)]] StructuredBuffer<T> x;
[[vk::binding(1)]] StructuredBuffer<T> w;
[[vk::binding(2)]] StructuredBuffer<T> bias;
[[vk::binding(3)]] RWStructuredBuffer<T> y;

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
    const int output = int((group.y * 65535 + group.x) * threads + thread);
    const int positions = s.outD * s.outH * s.outW;
    if (output >= s.n * s.k * positions) return;
    const int sample = output / (s.k * positions);
    const int filter = s.layoutLast != 0 ? output % s.k : output / positions % s.k;
    const int position = s.layoutLast != 0 ? output / s.k % positions : output % positions;
    const int channels = s.c / s.groups;
    const int firstChannel = filter / (s.k / s.groups) * channels;
    const int taps = s.filterD * s.filterH * s.filterW;
    const int front = position / s.outW / s.outH * s.strideD - s.padD;
    const int top = position / s.outW % s.outH * s.strideH - s.padH;
    const int left = position % s.outW * s.strideW - s.padW;

    float sum = 0;
    for (int tap = 0; tap < taps; ++tap) {
        const int slice = front + tap / s.filterW / s.filterH * s.dilationD;
        const int row = top + tap / s.filterW % s.filterH * s.dilationH;
        const int column = left + tap % s.filterW * s.dilationW;
        if (slice < 0 || slice >= s.inD || row < 0 || row >= s.inH || column < 0 || column >= s.inW) continue;
        const int pixel = (slice * s.inH + row) * s.inW + column;
        for (int channel = 0; channel < channels; ++channel) {
            sum += float(x[index(sample, firstChannel + channel, s.c, pixel, s.inD * s.inH * s.inW)]) *
                   float(w[index(filter, channel, channels, tap, taps)]);
        }
    }
    if (s.hasBias != 0) sum += float(bias[filter]);
    y[output] = T(sum);
}
