// Direct convolution for any case, with 64-bit indices. A thread sums `pixels` positions of one line for `runFilters`
// filters in registers; nothing is shared but through the caches. Bound by its loads.
import kernels.common.element;
import kernels.common.grid;
import kernels.conv.vulkan.sizes;

[vk::constant_id(2)] const int runFilters = 1;
/// Whether channels are contiguous and come in fours.
[vk::constant_id(3)] const int loadsFour = 0;
[vk::constant_id(4)] const int pixels = 1;
/// So many neighbouring threads take the same positions, for neighbouring runs.
[vk::constant_id(5)] const int abreast = 1;

[ForceInline]
float4 loadChannels<T : IElement>(T* first) {
    if (loadsFour != 0) return loadFour(first);
    return float4(first[0].widen(), 0, 0, 0);
}

/// Adds one tap's products over the channels. `w` is at the first of them, and so is `x` at each of `offsets`
/// that is not negative.
[ForceInline]
void addTap<T : IElement>(T* x, int64_t offsets[pixels], T* w, int64_t channels, int64_t positions, int64_t taps,
                          int filters, inout float sums[pixels * runFilters]) {
    for (int64_t channel = 0; channel < channels; channel += loadsFour != 0 ? 4 : 1) {
        float4 inputs[pixels];
        [unroll] for (int i = 0; i < pixels; ++i) {
            inputs[i] = 0;
            if (offsets[i] >= 0) inputs[i] = loadChannels(x + (offsets[i] + channel * (channelsFirst != 0 ? positions : 1)));
        }
        [unroll] for (int j = 0; j < runFilters; ++j) {
            const float4 weights =
                loadChannels(w + (min(j, filters - 1) * channels * taps + channel * (channelsFirst != 0 ? taps : 1)));
            [unroll] for (int i = 0; i < pixels; ++i)
                sums[i * runFilters + j] += loadsFour != 0 ? dot(inputs[i], weights) : inputs[i].x * weights.x;
        }
    }
}

/// `bias` is null if there is none.
[shader("compute")] [numthreads(threads, 1, 1)]
void main<T : IElement>(uniform T* x, uniform T* w, uniform T* bias, uniform T* y, uniform Sizes sizes,
                        uint3 workgroup : SV_GroupID, uint thread : SV_GroupIndex) {
    const int64_t batch = sizes.at(0), groups = sizes.at(1), channels = sizes.at(2), filters = sizes.at(3);
    const Axis depth = Axis.of(sizes, 4), height = Axis.of(sizes, 10), width = Axis.of(sizes, 16);
    const int64_t positions = depth.size * height.size * width.size;
    const int64_t outputs = depth.out * height.out * width.out;
    const int64_t taps = depth.taps * height.taps * width.taps;
    const int64_t runs = (filters + runFilters - 1) / runFilters;
    // A thread's positions lie a `share` apart.
    const int64_t share = (width.out + pixels - 1) / pixels;
    const int64_t starts = depth.out * height.out * share;

    // Of `abreast` runs each.
    const int64_t bundles = (groups * runs + abreast - 1) / abreast;
    const int64_t index = foldedWorkgroup(workgroup) * (threads / abreast) + thread / abreast;
    const int64_t sample = index / starts / bundles;
    const int64_t start = index % starts;
    const int64_t run = index / starts % bundles * abreast + thread % abreast;
    if (sample >= batch || run >= groups * runs) return;
    const int64_t group = run / runs;
    const int64_t filter = group * filters + run % runs * runFilters;
    const int count = int(min(int64_t(runFilters), (group + 1) * filters - filter));
    const int64_t line = start / share;
    const int64_t outD = line / height.out, outH = line % height.out, outW = start % share;

    T* inputs = x + (sample * groups * positions + group * (channelsFirst != 0 ? positions : 1)) * channels;
    const int64_t pitch = channelsFirst != 0 ? 1 : groups * channels;
    // In the padded line.
    int64_t corners[pixels];
    [unroll] for (int i = 0; i < pixels; ++i) corners[i] = (outW + i * share) * width.stride;
    float sums[pixels * runFilters];
    [unroll] for (int i = 0; i < pixels * runFilters; ++i) sums[i] = 0;
    for (int64_t tapD = 0; tapD < depth.taps; ++tapD) {
        for (int64_t tapH = 0; tapH < height.taps; ++tapH) {
            const int64_t inD = depth.input(outD, tapD), inH = height.input(outH, tapH);
            if ((inD | inH) < 0) continue;
            for (int64_t tapW = 0; tapW < width.taps; ++tapW) {
                const int64_t reach = tapW * width.dilation - width.pad;
                const int64_t shift = ((inD * height.size + inH) * width.size + reach) * pitch;
                int64_t offsets[pixels];
                [unroll] for (int i = 0; i < pixels; ++i) {
                    const int64_t inW = corners[i] + reach;
                    offsets[i] = inW >= 0 && inW < width.size ? corners[i] * pitch + shift : -1;
                }
                const int64_t tap = (tapD * height.taps + tapH) * width.taps + tapW;
                addTap(inputs, offsets, w + (filter * channels * taps + tap * (channelsFirst != 0 ? 1 : channels)), channels,
                       positions, taps, count, sums);
            }
        }
    }

    [unroll] for (int i = 0; i < pixels * runFilters; ++i) {
        const int j = i % runFilters;
        const int64_t ownW = outW + i / runFilters * share;
        if (j >= count || ownW >= width.out) continue;
        const int64_t output = line * width.out + ownW;
        const int64_t inSample = channelsFirst != 0 ? (filter + j) * outputs + output : output * groups * filters + filter + j;
        float sum = sums[i];
        if (bias != nullptr) sum += bias[filter + j].widen();
        y[sample * groups * filters * outputs + inSample] = T.narrow(sum);
    }
}
