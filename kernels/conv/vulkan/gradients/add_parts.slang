// Adds up the f32 partial sums of each element of dw or dbias, in a fixed order. `ways` threads share the parts of
// an element. Bound by memory, or with few elements by its latency.
import kernels.common.element;
import kernels.common.grid;

static const int threads = 128;

groupshared float shares[threads];

/// Where a tiled product left an element: a row for each filter, with the terms in the order of its packed x.
/// No `channels` means that the sums lie as the elements do.
struct Tiled {
    uint channels, filters;  ///< Of one group.
    uint taps;
    uint foldedTaps;  ///< Those that share a run of `paddedChannels`.
    uint paddedChannels;
    uint rowPitch, groupPitch;
    uint channelsFirst;

    int64_t place(int64_t element) {
        if (channels == 0) return element;
        const uint filter = uint(element) / (channels * taps), term = uint(element) % (channels * taps);
        const uint tap = channelsFirst != 0 ? term % taps : term / channels;
        const uint channel = channelsFirst != 0 ? term / taps : term % channels;
        return filter / filters * groupPitch + filter % filters * rowPitch + tap / foldedTaps * paddedChannels +
               tap % foldedTaps * channels + channel;
    }
}

[shader("compute")] [numthreads(threads, 1, 1)]
void main<T : IElement>(uniform float* sums, uniform T* result, uniform int64_t elements, uniform int64_t partPitch,
                        uniform uint parts, uniform uint ways, uniform Tiled tiled, uint3 workgroup : SV_GroupID,
                        uint thread : SV_GroupIndex) {
    const uint across = threads / ways;
    const int64_t element = foldedWorkgroup(workgroup) * across + thread % across;
    float* first = sums + tiled.place(element);
    float sum = 0;
    for (uint part = thread / across; part < parts && element < elements; part += ways) sum += first[partPitch * part];
    shares[thread] = sum;
    GroupMemoryBarrierWithGroupSync();
    if (thread >= across || element >= elements) return;
    for (uint way = 1; way < ways; ++way) sum += shares[way * across + thread];
    result[element] = T.narrow(sum);
}
