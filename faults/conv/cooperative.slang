// A convolution with one workgroup for each output, and one planted flaw. Each thread sums some channels,
// and the partial sums meet in shared memory.
import kernels.common.element;
import kernels.common.grid;
import faults.conv.problem;

static const int threads = 128;
/// A constant, since lavapipe keeps a barrier that only a run-time branch skips.
[vk::constant_id(0)] const int hasBarrier = 1;

groupshared float partials[threads];

[shader("compute")]
[numthreads(threads, 1, 1)]
void main<T : IElement>(uniform Problem<T> p, uint3 group : SV_GroupID, uint thread : SV_GroupIndex) {
    const int positions = volume(p.outputs());
    const int pixel = int(foldedWorkgroup(group)) / p.k;
    const int filter = int(foldedWorkgroup(group)) % p.k;
    if (pixel >= p.n * positions) return;
    const int3 output = pointAt(pixel % positions, p.outputs());

    const int channels = p.groupChannels();
    float sum = 0;
    for (int channel = thread; channel < channels; channel += threads) {
        for (int number = 0; number < volume(p.filter()); ++number) {
            const int3 tap = pointAt(number, p.filter());
            sum += p.weight(filter, channel, tap) *
                   p.input(pixel / positions, p.groupOf(filter) * channels + channel,
                           output * p.stride() + tap * p.dilation() - p.pad());
        }
    }
    partials[thread] = sum;
    if (hasBarrier != 0) GroupMemoryBarrierWithGroupSync();

    int count = min(channels, threads);
    if (p.flaw == Flaw.power_of_two_tree) count = 1 << firstbithigh(uint(count));
    float total = 0;
    if (p.flaw == Flaw.one_subgroup && channels <= threads) {
        total = WaveActiveSum(sum);
    } else if (thread == 0) {
        for (int other = 0; other < count; ++other) total += partials[other];
    }
    if (thread == 0) p.y[p.yIndex(pixel / positions, filter, output)] = T.narrow(total + p.biasOf(filter));
}
