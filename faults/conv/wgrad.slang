// A direct wgrad, one element of dw a thread, with one planted flaw. The thread takes the splits of its sum in
// turn. The problem's w is dw, its y is dy, and its bias is dbias.
import kernels.common.element;
import kernels.common.grid;
import faults.conv.problem;

static const int threads = 64;
static const int splits = 8;

int3 inputPoint<T : IElement>(Problem<T> p, int3 output, int3 tap) {
    if (p.flaw == Flaw.stride_for_dilation) return output * p.dilation() + tap * p.stride() - p.pad();
    int3 at = output * p.stride() + tap * p.dilation() - p.pad();
    if (p.flaw == Flaw.slice_wraps && at.x < 0) at.x += p.depth.size;
    return at;
}

[shader("compute")]
[numthreads(threads, 1, 1)]
void main<T : IElement>(uniform Problem<T> p, uint3 group : SV_GroupID, uint thread : SV_GroupIndex) {
    const int number = int(foldedWorkgroup(group)) * threads + thread;
    const int taps = volume(p.filter()), channels = p.groupChannels();
    const int filter = number / (taps * channels);
    if (filter >= p.k || (p.flaw == Flaw.filters_past_grid && filter >= 65535)) return;
    const int3 tap = pointAt((p.isLast() ? number / channels : number) % taps, p.filter());
    int channel = (p.isLast() ? number : number / taps) % channels;
    if (p.flaw != Flaw.first_group_only) channel += p.groupOf(filter) * channels;

    const int positions = volume(p.outputs()), pixels = p.n * positions;
    const int share = p.flaw == Flaw.split_remainder_lost && pixels > 4096 ? pixels / splits : (pixels + splits - 1) / splits;
    float sum = 0, biasSum = 0;
    bool isReached = false;
    for (int split = 0; split < splits; ++split) {
        float part = 0;
        for (int pixel = split * share; pixel < min(split * share + share, pixels); ++pixel) {
            if (p.flaw == Flaw.lost_pixel_tile && pixels > 8192 && pixel / 16 == pixels / 24) continue;
            const int3 output = pointAt(pixel % positions, p.outputs());
            const int3 input = inputPoint(p, output, tap);
            const float gradient = p.y[p.yIndex(pixel / positions, filter, output)].widen();
            part += gradient * p.input(pixel / positions, channel, input);
            if (p.flaw != Flaw.bias_skips_padding || isInside(input, p.size())) biasSum += gradient;
            isReached = isReached || isInside(input, p.size());
        }
        if (p.flaw == Flaw.f16_split) part = asHalf(part);
        if (p.flaw == Flaw.bf16_split) part = bfloat16(part).widen();
        sum += part;
    }

    if (p.flaw == Flaw.adds_to_output) sum += p.w[number].widen();
    if (p.flaw != Flaw.gaps_unwritten || isReached) p.w[number] = T.narrow(sum);
    if ((p.flags & 2) != 0 && number % (taps * channels) == 0) p.bias[filter] = T.narrow(biasSum);
}
