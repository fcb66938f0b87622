// A direct dgrad, one element of dx a thread, with one planted flaw. The problem's x is dx, and its y is dy.
import kernels.common.element;
import kernels.common.grid;
import faults.conv.problem;

static const int threads = 64;

/// The output that reads `input` at a tap, or a point outside dy.
int3 outputPoint<T : IElement>(Problem<T> p, int3 input, int3 tap) {
    int3 dilation = p.dilation();
    int3 pad = p.pad();
    if (p.flaw == Flaw.stride_ignores_dilation && any(p.stride() > 1)) dilation = 1;
    // As a forward convolution it would need a negative padding, which is taken for none.
    if (p.flaw == Flaw.no_cropping) pad = min(pad, (p.filter() - 1) * dilation);
    const int3 distance = input + pad - tap * dilation;
    bool3 lands = distance >= 0 && distance % p.stride() == 0;
    if (p.flaw == Flaw.depth_remainder_ignored) lands.x = distance.x >= 0;
    return select(lands, distance / p.stride(), int3(-1));
}

[shader("compute")]
[numthreads(threads, 1, 1)]
void main<T : IElement>(uniform Problem<T> p, uint3 group : SV_GroupID, uint thread : SV_GroupIndex) {
    const int number = int(foldedWorkgroup(group)) * threads + thread;
    const int positions = volume(p.size());
    const int channel = number % p.c, sample = number / p.c / positions;
    if (sample >= p.n) return;
    const int3 input = pointAt(number / p.c % positions, p.size());
    const int filters = p.k / p.groups;
    int firstFilter = channel / p.groupChannels() * filters;
    if (p.flaw == Flaw.group_offset) firstFilter = channel / filters % p.groups * filters;

    float sum = 0;
    bool isReached = false;
    for (int ordinal = 0; ordinal < volume(p.filter()); ++ordinal) {
        int3 tap = pointAt(ordinal, p.filter());
        const int3 output = outputPoint(p, input, tap);
        if (!isInside(output, p.outputs())) continue;
        isReached = true;
        if (p.flaw == Flaw.depth_not_flipped) tap.x = p.depth.filter - 1 - tap.x;
        for (int filter = 0; filter < filters; ++filter) {
            if (p.flaw == Flaw.lost_channel_tile && filters >= 128 && filter / 16 == filters / 24 && ordinal == 0) continue;
            const int source = p.flaw == Flaw.sample_16_bits ? sample & 0xffff : sample;
            sum += p.y[p.yIndex(source, firstFilter + filter, output)].widen() *
                   p.weight(firstFilter + filter, channel % p.groupChannels(), tap);
        }
        // Adding each tap to dx in place rounds it each time.
        if (p.flaw == Flaw.f16_sum) sum = asHalf(sum);
    }

    const int3 end = (p.outputs() - 1) * p.stride() - p.pad() + (p.filter() - 1) * p.dilation();
    if (p.flaw == Flaw.gaps_unwritten && !isReached && all(input <= end)) return;
    if (p.flaw == Flaw.output_padding_unwritten && any(input > end)) return;
    if (p.flaw != Flaw.no_bias_in_gaps || isReached) sum += p.biasOf(channel);
    p.x[p.xIndex(sample, channel, input)] = T.narrow(sum);
}
