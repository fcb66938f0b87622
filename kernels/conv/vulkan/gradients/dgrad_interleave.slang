// Spreads the phases that a forward convolution computed over dx, and adds the bias. Where no tap lands there is
// only the bias. A thread moves a vector's worth of a pixel's channels. Bound by memory.
import kernels.common.element;
import kernels.common.grid;
import kernels.conv.vulkan.gradients.phases;

/// `bias` is null if there is none.
[shader("compute")] [numthreads(threads, 1, 1)]
void main<T : IElement>(uniform T* blocks, uniform T* bias, uniform T* dx, uniform Phases p,
                        uint3 workgroup : SV_GroupID, uint thread : SV_GroupIndex) {
    const bool first = p.channelsFirst != 0;
    const uint positions = p.depth.size * p.height.size * p.width.size;
    const uint groupRuns = (p.channels + T.perVector - 1) / T.perVector;
    // Neighbouring threads run along whichever axis is contiguous.
    const int64_t index = foldedWorkgroup(workgroup) * threads + thread;
    const uint fastest = first ? positions : p.groups * groupRuns, slower = first ? p.groups * groupRuns : positions;
    const int64_t line = index / fastest, sample = line / slower;
    if (sample >= p.batch) return;
    const uint2 place = uint2(uint(line - sample * slower), uint(index - line * fastest));
    const uint position = first ? place.y : place.x, run = first ? place.x : place.y;
    const uint group = run / groupRuns, inGroup = run % groupRuns * T.perVector, channel = group * p.channels + inGroup;

    const uint3 at = pointAt(position, p.height.size, p.width.size);
    const int3 phase = int3(p.depth.phase(at.x), p.height.phase(at.y), p.width.phase(at.z));
    const int64_t filter = p.forwardFilter(group, inGroup, (phase.x * p.height.phases + phase.y) * p.width.phases + phase.z);
    const int64_t block = (p.depth.block(at.x) * p.height.blocks + p.height.block(at.y)) * p.width.blocks + p.width.block(at.z);
    const int64_t sampleBlocks = p.depth.blocks * p.height.blocks * p.width.blocks;
    const int64_t channels = p.groups * p.channels, filters = channels * p.count();
    T* source = blocks + (sample * filters * sampleBlocks + (first ? filter * sampleBlocks + block : block * filters + filter));
    T* target = dx + (sample * channels * positions + (first ? int64_t(channel) * positions + position : position * channels + channel));

    const bool isVector = !first && p.channels % T.perVector == 0;
    float values[maxPerVector] = {};
    if (isVector && all(phase >= 0)) values = loadVector(source);
    [ForceUnroll] for (int i = 0; i < T.perVector; ++i) {
        if (inGroup + i >= p.channels) continue;
        if (!isVector && all(phase >= 0)) values[i] = source[first ? sampleBlocks * p.count() * i : i].widen();
        if (bias != nullptr) values[i] += bias[channel + i].widen();
        if (!isVector) target[first ? int64_t(positions) * i : i] = T.narrow(values[i]);
    }
    if (isVector) storeVector(target, values);
}
