// A direct convolution, one output a thread, with one planted flaw. No access lies more than 3 elements
// past a tensor.
import kernels.common.element;
import kernels.common.grid;
import faults.conv.problem;

static const int threads = 64;

int3 inputPoint<T : IElement>(Problem<T> p, int3 output, int3 tap) {
    int3 stride = p.stride();
    int3 dilation = p.dilation();
    if (p.flaw == Flaw.dilations_swapped) dilation = dilation.xzy;
    if (p.flaw == Flaw.strides_swapped) stride = stride.yxz;
    if (p.flaw == Flaw.stride_ignores_dilation && any(stride > 1)) dilation = 1;
    int3 at = output * stride + tap * dilation;
    if (p.flaw != Flaw.pointwise_ignores_pad || volume(p.filter()) > 1) at -= p.pad();
    if (p.flaw == Flaw.unit_axis_broadcast) at = select(p.size() == 1, int3(0), at);
    if (p.flaw == Flaw.row_wraps && at.z == p.width.size && at.y >= 0) at = int3(at.x, at.y + 1, 0);
    return at;
}

float loadInput<T : IElement>(Problem<T> p, int sample, int channel, int3 at) {
    if (!isInside(at, p.size())) return 0;
    int64_t index = p.xIndex(sample, channel, at);
    if (p.flaw == Flaw.byte_offset_32) index %= (int64_t(1) << 27) * T.perVector;
    if (p.flaw == Flaw.unaligned_vector && p.isLast()) index -= (index - channel) % 4;
    return p.x[index].widen();
}

float asBfloat(float value) {
    return asfloat((asuint(value) + 0x8000) & ~0xffff);
}

float product(Flaw flaw, float x, float w) {
    if (flaw == Flaw.f16_products) return asHalf(x * w);
    if (flaw == Flaw.bf16_weights) return x * asfloat(asuint(w) & ~0xffff);
    if (flaw == Flaw.tf32_weights) return x * asfloat(asuint(w) & ~0x1fff);
    if (flaw == Flaw.split_into_halves) return asHalf(x) * w + asHalf(x - asHalf(x)) * w;
    if (flaw == Flaw.two_bfloats) return (asBfloat(x) + asBfloat(x - asBfloat(x))) * w;
    return x * w;
}

bool isZeroFilter<T : IElement>(Problem<T> p, int filter) {
    const int size = p.groupChannels() * volume(p.filter());
    for (int at = 0; at < size; ++at) {
        if (p.w[int64_t(filter) * size + at].widen() != 0) return false;
    }
    return true;
}

float sumProducts<T : IElement>(Problem<T> p, int sample, int filter, int3 output) {
    const int channels = p.groupChannels();
    int firstChannel = p.groupOf(filter) * channels;
    if (p.flaw == Flaw.group_offset) firstChannel = filter / channels % p.groups * channels;
    int count = channels;
    if (p.flaw == Flaw.channel_tail && channels > 16) count -= channels % 16;
    if (p.flaw == Flaw.masks_by_zero && p.isLast()) count = (channels + 3) / 4 * 4;

    float sum = 0;
    for (int channel = 0; channel < count; ++channel) {
        if (p.flaw == Flaw.f16_split && channel == channels / 2) sum = asHalf(sum);
        if (p.flaw == Flaw.bf16_split && channel == channels / 2) sum = asfloat(asuint(sum) & ~0xffff);
        for (int number = 0; number < volume(p.filter()); ++number) {
            const int3 tap = pointAt(number, p.filter());
            float w = 0;
            if (channel < channels) w = p.weight(filter, channel, tap);
            if (p.flaw == Flaw.lost_channel_tile && channels >= 128 && channel / 16 == channels / 24 && number == 0) continue;
            const float x = loadInput(p, sample, firstChannel + channel, inputPoint(p, output, tap));
            sum += product(p.flaw, x, w);
            if (p.flaw == Flaw.f16_sum) sum = asHalf(sum);
        }
    }
    return sum;
}

[shader("compute")]
[numthreads(threads, 1, 1)]
void main<T : IElement>(uniform Problem<T> p, uint3 group : SV_GroupID, uint thread : SV_GroupIndex) {
    const int64_t number = foldedWorkgroup(group) * threads + thread;
    const int positions = volume(p.outputs());
    const int pixel = int(number / p.k);
    const int filter = int(number % p.k);
    if (pixel >= p.n * positions) return;
    if (p.flaw == Flaw.filters_past_grid && filter >= 65535) return;
    if (p.flaw == Flaw.returns_early && p.n * positions < threads) return;

    int source = pixel;
    if (p.flaw == Flaw.im2col_index_32) {
        const uint reduction = p.groupChannels() * volume(p.filter());
        source = (uint(pixel) * reduction + reduction - 1) / reduction;
    }
    int sample = source / positions;
    if (p.flaw == Flaw.sample_16_bits) sample &= 0xffff;
    if (p.flaw == Flaw.single_output_batch && positions == 1) sample = 0;

    float sum = sumProducts(p, sample, filter, pointAt(source % positions, p.outputs()));
    sum += p.biasOf(p.flaw == Flaw.group_bias ? filter % (p.k / p.groups) : filter);
    if (p.flaw == Flaw.skips_zero_filter && isZeroFilter(p, filter)) sum = 0;
    if (p.flaw == Flaw.clamped_output) sum = clamp(sum, -1e30, 1e30);
    T* result = p.y + p.yIndex(pixel / positions, filter, pointAt(pixel % positions, p.outputs()));
    if (p.flaw == Flaw.adds_to_output) sum += result[0].widen();
    result[0] = T.narrow(sum);
    // Only where the stride skips the last input, so that every output stays right.
    if (p.flaw == Flaw.clears_input && number == 0 && p.width.stride > p.width.filter &&
        p.width.size % p.width.stride == 0)
        p.x[p.xIndex(p.n - 1, p.c - 1, p.size() - 1)] = T.narrow(0);
}
