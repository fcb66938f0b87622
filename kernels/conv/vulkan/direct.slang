// Direct convolution for any case, with 64-bit indices. A thread sums one output position for `block` filters
// in registers; nothing is shared but through the caches. Bound by its loads.
import kernels.common.element;
import kernels.common.grid;
import kernels.conv.vulkan.sizes;

[vk::constant_id(2)] const int block = 1;
/// Whether channels are contiguous and come in fours.
[vk::constant_id(3)] const int loadsFour = 0;

/// Adds one tap's products over the channels. Each pointer is at the first of them.
[ForceInline]
void addTap<T : IElement>(T* x, T* w, int64_t channels, int64_t positions, int64_t taps, int filters,
                          inout float sums[block]) {
    for (int64_t channel = 0; channel < channels; channel += loadsFour != 0 ? 4 : 1) {
        T* input = x + channel * (channelsFirst != 0 ? positions : 1);
        [unroll] for (int j = 0; j < block; ++j) {
            T* weight = w + (min(j, filters - 1) * channels * taps + channel * (channelsFirst != 0 ? taps : 1));
            if (loadsFour != 0) {
                sums[j] += dot(loadFour(input), loadFour(weight));
            } else {
                sums[j] += input[0].widen() * weight[0].widen();
            }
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
    const int64_t blocks = (filters + block - 1) / block;

    // With one filter a thread, channels-last neighbours are filters. Otherwise they share weights.
    const bool filtersFastest = block == 1 && channelsFirst == 0;
    const int64_t index = foldedWorkgroup(workgroup) * threads + thread;
    const int64_t sample = index / (outputs * groups * blocks);
    if (sample >= batch) return;
    const int64_t output = (filtersFastest ? index / (groups * blocks) : index) % outputs;
    const int64_t filterBlock = (filtersFastest ? index : index / outputs) % (groups * blocks);
    const int64_t group = filterBlock / blocks;
    const int64_t filter = group * filters + filterBlock % blocks * block;
    const int count = int(min(int64_t(block), (group + 1) * filters - filter));
    const int64_t outW = output % width.out, outH = output / width.out % height.out;
    const int64_t outD = output / width.out / height.out;

    T* inputs = x + (sample * groups * positions + group * (channelsFirst != 0 ? positions : 1)) * channels;
    float sums[block];
    [unroll] for (int j = 0; j < block; ++j) sums[j] = 0;
    for (int64_t tapD = 0; tapD < depth.taps; ++tapD) {
        for (int64_t tapH = 0; tapH < height.taps; ++tapH) {
            for (int64_t tapW = 0; tapW < width.taps; ++tapW) {
                const int64_t inD = depth.input(outD, tapD), inH = height.input(outH, tapH), inW = width.input(outW, tapW);
                if ((inD | inH | inW) < 0) continue;
                const int64_t position = (inD * height.size + inH) * width.size + inW;
                const int64_t tap = (tapD * height.taps + tapH) * width.taps + tapW;
                addTap(inputs + position * (channelsFirst != 0 ? 1 : groups * channels),
                       w + (filter * channels * taps + tap * (channelsFirst != 0 ? 1 : channels)), channels, positions,
                       taps, count, sums);
            }
        }
    }

    [unroll] for (int j = 0; j < block; ++j) {
        if (j >= count) continue;
        const int64_t inSample = channelsFirst != 0 ? (filter + j) * outputs + output : output * groups * filters + filter + j;
        float sum = sums[j];
        if (bias != nullptr) sum += bias[filter + j].widen();
        y[sample * groups * filters * outputs + inSample] = T.narrow(sum);
    }
}
