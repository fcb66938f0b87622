// A plain 3D data gradient to start from: one element of dx a thread, summed serially in f32. Nothing is
// reused, so loads bound it. T is the case's element type.

[[vk::binding(0)]] StructuredBuffer<T> dy;
[[vk::binding(1)]] StructuredBuffer<T> w;
[[vk::binding(2)]] StructuredBuffer<T> bias;
[[vk::binding(3)]] RWStructuredBuffer<T> dx;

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

/// The output whose first tap lies at `corner` of the padded input, or -1.
int outputAt(int corner, int stride, int outputs) {
    return corner >= 0 && corner % stride == 0 && corner / stride < outputs ? corner / stride : -1;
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
    if (element >= s.n * s.c * positions) return;
    const int sample = element / (s.c * positions);
    const int channel = s.layoutLast != 0 ? element % s.c : element / positions % s.c;
    const int position = s.layoutLast != 0 ? element / s.c % positions : element % positions;
    const int firstFilter = channel / channels * filters;

    float sum = 0;
    for (int tap = 0; tap < taps; ++tap) {
        const int cornerD = position / s.inW / s.inH + s.padD - tap / s.filterW / s.filterH * s.dilationD;
        const int cornerH = position / s.inW % s.inH + s.padH - tap / s.filterW % s.filterH * s.dilationH;
        const int cornerW = position % s.inW + s.padW - tap % s.filterW * s.dilationW;
        const int slice = outputAt(cornerD, s.strideD, s.outD);
        const int row = outputAt(cornerH, s.strideH, s.outH);
        const int column = outputAt(cornerW, s.strideW, s.outW);
        if (slice < 0 || row < 0 || column < 0) continue;
        const int pixel = (slice * s.outH + row) * s.outW + column;
        for (int filter = firstFilter; filter < firstFilter + filters; ++filter) {
            sum += float(dy[index(sample, filter, s.k, pixel, outputs)]) *
                   float(w[index(filter, channel % channels, channels, tap, taps)]);
        }
    }
    if (s.hasBias != 0) sum += float(bias[channel]);
    dx[element] = T(sum);
}
