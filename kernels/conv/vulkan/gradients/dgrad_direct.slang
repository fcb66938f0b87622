// dgrad for any case, with 64-bit indices. A thread sums one element of dx over the taps that land on it, and over
// the group's filters. Bound by its loads.
import kernels.common.element;
import kernels.common.grid;
import kernels.conv.vulkan.sizes;

/// The output that reads this input at a tap, or -1.
int64_t outputAt(Axis axis, int64_t input, int64_t tap) {
    const int64_t distance = input + axis.pad - tap * axis.dilation;
    int64_t output = distance;
    if (axis.stride > 1) output = distance / axis.stride;
    return distance >= 0 && output * axis.stride == distance && output < axis.out ? output : -1;
}

/// `bias` is null if there is none.
[shader("compute")] [numthreads(threads, 1, 1)]
void main<T : IElement>(uniform T* dy, uniform T* w, uniform T* bias, uniform T* dx, uniform Sizes sizes,
                        uint3 workgroup : SV_GroupID, uint thread : SV_GroupIndex) {
    const int64_t batch = sizes.at(0), groups = sizes.at(1), channels = sizes.at(2), filters = sizes.at(3);
    const Axis depth = Axis.of(sizes, 4), height = Axis.of(sizes, 10), width = Axis.of(sizes, 16);
    const int64_t positions = depth.size * height.size * width.size;
    const int64_t outputs = depth.out * height.out * width.out;
    const int64_t taps = depth.taps * height.taps * width.taps;
    const bool first = channelsFirst != 0;

    const int64_t index = foldedWorkgroup(workgroup) * threads + thread;
    const int64_t sample = index / (positions * groups * channels);
    if (sample >= batch) return;
    const int64_t position = (first ? index : index / (groups * channels)) % positions;
    const int64_t channel = (first ? index / positions : index) % (groups * channels);
    const int64_t inW = position % width.size, inH = position / width.size % height.size, inD = position / width.size / height.size;
    const int64_t firstFilter = channel / channels * filters;
    T* gradients = dy + (sample * groups * filters * outputs + firstFilter * (first ? outputs : 1));
    T* weights = w + (firstFilter * channels * taps + channel % channels * (first ? taps : 1));

    float sum = 0;
    for (int64_t tapD = 0; tapD < depth.taps; ++tapD) {
        const int64_t outD = outputAt(depth, inD, tapD);
        for (int64_t tapH = 0; outD >= 0 && tapH < height.taps; ++tapH) {
            const int64_t outH = outputAt(height, inH, tapH);
            for (int64_t tapW = 0; outH >= 0 && tapW < width.taps; ++tapW) {
                const int64_t outW = outputAt(width, inW, tapW);
                if (outW < 0) continue;
                T* gradient = gradients + ((outD * height.out + outH) * width.out + outW) * (first ? 1 : groups * filters);
                T* weight = weights + ((tapD * height.taps + tapH) * width.taps + tapW) * (first ? 1 : channels);
                for (int64_t filter = 0; filter < filters; ++filter)
                    sum += gradient[filter * (first ? outputs : 1)].widen() * weight[filter * channels * taps].widen();
            }
        }
    }
    if (bias != nullptr) sum += bias[channel].widen();
    dx[index] = T.narrow(sum);
}
