// Turns w into the filters of the forward convolution that computes dgrad: flipped, with channels and filters
// exchanged, and dealt out to the phases. Neighbouring threads read neighbouring channels, and each moves a
// vector's worth of filters. Bound by latency.
import kernels.common.element;
import kernels.common.grid;
import kernels.conv.vulkan.gradients.phases;

[shader("compute")] [numthreads(threads, 1, 1)]
void main<T : IElement>(uniform T* w, uniform T* packed, uniform Phases p, uint3 workgroup : SV_GroupID,
                        uint thread : SV_GroupIndex) {
    const uint taps = p.depth.taps * p.height.taps * p.width.taps;
    const uint forwardTaps = p.depth.forwardTaps * p.height.forwardTaps * p.width.forwardTaps;
    const uint3 inner = pointAt(uint(foldedWorkgroup(workgroup)) * threads + thread, p.count(), p.channels);
    const uint3 outer = pointAt(inner.x, (p.filters + T.perVector - 1) / T.perVector, forwardTaps);
    const uint channel = inner.z, group = outer.x, first = outer.y * T.perVector;
    if (group >= p.groups) return;

    const uint3 phase = pointAt(inner.y, p.height.phases, p.width.phases);
    const uint3 tap = pointAt(outer.z, p.height.forwardTaps, p.width.forwardTaps);
    const int3 source = int3(p.depth.sourceTap(phase.x, tap.x), p.height.sourceTap(phase.y, tap.y), p.width.sourceTap(phase.z, tap.z));
    const uint sourceTap = (source.x * p.height.taps + source.y) * p.width.taps + source.z;
    const uint term = p.channelsFirst != 0 ? channel * taps + sourceTap : sourceTap * p.channels + channel;
    float values[maxPerVector] = {};
    [ForceUnroll] for (int i = 0; i < T.perVector; ++i) {
        if (all(source >= 0) && first + i < p.filters)
            values[i] = w[(group * p.filters + first + i) * p.channels * taps + term].widen();
    }

    const uint step = p.channelsFirst != 0 ? forwardTaps : 1;
    T* target = packed + (p.forwardFilter(group, channel, inner.y) * forwardTaps * p.filters +
                          outer.z * (p.channelsFirst != 0 ? 1 : p.filters) + first * step);
    if (p.channelsFirst == 0 && p.filters % T.perVector == 0) {
        storeVector(target, values);
    } else {
        [ForceUnroll] for (int i = 0; i < T.perVector; ++i) {
            if (first + i < p.filters) target[i * step] = T.narrow(values[i]);
        }
    }
}
