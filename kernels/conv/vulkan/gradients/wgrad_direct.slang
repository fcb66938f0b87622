// wgrad for any case, with 64-bit indices. A thread sums one element of dw over one part of the pixels, line by
// line, and leaves that for add_parts.slang. Bound by its loads.
import kernels.common.element;
import kernels.common.grid;
import kernels.conv.vulkan.sizes;

/// A null `x` stands for ones, which gives dbias.
[shader("compute")] [numthreads(threads, 1, 1)]
void main<T : IElement>(uniform T* x, uniform T* dy, uniform float* sums, uniform int64_t parts, uniform Sizes sizes,
                        uint3 workgroup : SV_GroupID, uint thread : SV_GroupIndex) {
    const int64_t batch = sizes.at(0), groups = sizes.at(1), channels = sizes.at(2), filters = sizes.at(3);
    const Axis depth = Axis.of(sizes, 4), height = Axis.of(sizes, 10), width = Axis.of(sizes, 16);
    const int64_t positions = depth.size * height.size * width.size;
    const int64_t outputs = depth.out * height.out * width.out;
    const int64_t taps = depth.taps * height.taps * width.taps;
    const int64_t reduction = channels * taps, allFilters = groups * filters;
    const bool first = channelsFirst != 0;

    const int64_t index = foldedWorkgroup(workgroup) * threads + thread;
    const int64_t part = index / (allFilters * reduction);
    if (part >= parts) return;
    // Depthwise and with channels last, it is the filters that read neighbouring elements.
    const bool filtersFastest = channels == 1 && !first;
    const int64_t filter = (filtersFastest ? index : index / reduction) % allFilters;
    const int64_t term = (filtersFastest ? index / allFilters : index) % reduction;
    const int64_t channel = filter / filters * channels + (first ? term / taps : term % channels);
    const int64_t tap = first ? term % taps : term / channels;
    const int64_t tapW = tap % width.taps, tapH = tap / width.taps % height.taps, tapD = tap / width.taps / height.taps;

    const int64_t share = (batch * outputs + parts - 1) / parts;
    const int64_t start = part * share;
    int64_t left = min(share, batch * outputs - start);
    int64_t outW = start % width.out, outH = start / width.out % height.out;
    int64_t outD = start / width.out / height.out % depth.out, sample = start / outputs;
    float sum = 0;
    while (left > 0) {
        const int64_t end = min(width.out, outW + left);
        left -= end - outW;
        const int64_t inD = depth.input(outD, tapD), inH = height.input(outH, tapH);
        const int64_t inLine = (inD * height.size + inH) * width.size, outLine = (outD * height.out + outH) * width.out;
        const int64_t inputs = first ? (sample * groups * channels + channel) * positions + inLine
                                     : (sample * positions + inLine) * groups * channels + channel;
        T* gradients = dy + (first ? (sample * allFilters + filter) * outputs + outLine : (sample * outputs + outLine) * allFilters + filter);
        for (; (inD | inH) >= 0 && outW < end; ++outW) {
            const int64_t inW = width.input(outW, tapW);
            if (inW < 0) continue;
            float input = 1;
            if (x != nullptr) input = x[inputs + inW * (first ? 1 : groups * channels)].widen();
            sum += input * gradients[outW * (first ? 1 : allFilters)].widen();
        }
        outW = 0;
        if (++outH < height.out) continue;
        outH = 0;
        if (++outD < depth.out) continue;
        outD = 0;
        ++sample;
    }
    sums[(part * allFilters + filter) * reduction + term] = sum;
}
