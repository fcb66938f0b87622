// Group normalisation + swish with channels last. A workgroup takes a slab of whole groups, `across` vectors
// of 16 bytes wide. Each thread keeps to one vector of channels, and holds it in registers at `depth`
// positions at a time. The last of its `rounds` is read once, and earlier ones again from the cache. A vector
// may straddle groups: it is cut into `parts` that do not, whose moments meet in shared memory. A split
// reduction cuts the positions into `chunks`. Memory bandwidth bounds it.
import kernels.common.element;
import kernels.common.grid;
import kernels.norm.vulkan.common;

[vk::constant_id(0)] const int phaseNumber = 0;
[vk::constant_id(1)] const int subgroupSize = 32;
[vk::constant_id(2)] const int threads = 128;
[vk::constant_id(3)] const int depth = 1;
[vk::constant_id(4)] const int chunks = 1;
[vk::constant_id(5)] const int groups = 1;
[vk::constant_id(6)] const int groupChannels = 1;
[vk::constant_id(7)] const int spatial = 1;
[vk::constant_id(8)] const int across = 1;
[vk::constant_id(9)] const int down = 1;
[vk::constant_id(10)] const int rounds = 1;
[vk::constant_id(11)] const int parts = 1;
[vk::constant_id(12)] const int slabGroups = 1;
[vk::constant_id(13)] const int mergeLanes = 1;  // How many threads merge each group's parts.
[vk::constant_id(14)] const int mergesLate = 0;  // Whether the second pass merges the chunks' moments.

static const int channels = groups * groupChannels;
static const int slabs = groups / slabGroups;
static const int slabParts = across * parts;
static const int groupParts = slabParts / slabGroups;
static const int steps = rounds * depth;

groupshared float2 partMoments[down * slabParts];  // Mean and squares; the count follows from the place.
groupshared float2 groupStatistics[slabGroups];    // Mean and rstd.

/// How many of its `steps` positions exist, for a thread whose first is `position`.
int positionsFrom(int position) {
    if (chunks * steps * down == spatial) return steps;
    return int(min(uint(max(spatial - position + down - 1, 0)) / uint(down), uint(steps)));
}

/// One round of a thread's positions, of which the first `count` exist.
struct Held<T : IElement> {
    uint4 vectors[depth];
    int count;

    [mutating] void load(T* x, int positions, int round) {
        count = chunks * steps * down == spatial && across * down == threads ? depth : positions - round * depth;
        [unroll] for (int d = 0; d < depth; ++d) {
            vectors[d] = uint4(0);
            if (d < count) vectors[d] = loadBits(x + (round * depth + d) * down * channels);
        }
    }

    void addTo(inout Moments moments[maxPerVector], uint3 workgroup) {
        const int partSize = T.perVector / parts;
        const float size = float(clamp(count, 0, depth) * partSize);
        float mean[maxPerVector] = {};
        float squares[maxPerVector] = {};
        [unroll] for (int d = 0; d < depth; ++d) {
            [ForceUnroll] for (int i = 0; i < T.perVector; ++i) mean[i / partSize] += T.unpack(vectors[d], i);
        }
        [unroll] for (int part = 0; part < parts; ++part) mean[part] /= max(size, 1);
        [unroll] for (int d = 0; d < depth; ++d) {
            if (d >= count) continue;
            const uint4 bits = afresh<T>(vectors[d], workgroup, mean[0]);
            [ForceUnroll] for (int i = 0; i < T.perVector; ++i) {
                const float deviation = T.unpack(bits, i) - mean[i / partSize];
                squares[i / partSize] += deviation * deviation;
            }
        }
        [unroll] for (int part = 0; part < parts; ++part) {
            const Moments own = {size, mean[part], squares[part]};
            if (rounds == 1) {
                moments[part] = own;
            } else {
                moments[part].add(own);
            }
        }
    }
}

/// The workgroup's moments of one group, merged by `mergeLanes` threads. Every thread must call it.
Moments mergeParts(uint group, uint lane, int firstPosition, int partSize) {
    const uint items = group < slabGroups ? down * groupParts : 0;
    const float count = float(clamp(spatial - firstPosition, 0, steps * down)) * float(groupChannels);
    float sum = 0;
    for (uint item = lane; item < items; item += mergeLanes) {
        const uint row = item / uint(groupParts);
        const float size = float(positionsFrom(firstPosition + int(row)) * partSize);
        sum += size * partMoments[row * (slabParts - groupParts) + group * groupParts + item].x;
    }
    const float mean = laneSum(sum, mergeLanes) / max(count, 1);
    float squares = 0;
    for (uint item = lane; item < items; item += mergeLanes) {
        const uint row = item / uint(groupParts);
        const float size = float(positionsFrom(firstPosition + int(row)) * partSize);
        const float2 part = partMoments[row * (slabParts - groupParts) + group * groupParts + item];
        squares += part.y + size * (part.x - mean) * (part.x - mean);
    }
    return {count, mean, laneSum(squares, mergeLanes)};
}

/// The moments of a group's chunks, merged by `mergeLanes` threads. Every thread must call it.
Moments mergeChunks(Moments* partials, uint lane) {
    Moments own = {};
    [unroll] for (int first = 0; first < chunks; first += mergeLanes) {
        Moments next = partials[min(first + lane, chunks - 1)];
        if (first + lane >= chunks) next = {};
        own.add(next);
    }
    return laneMerge(own, mergeLanes);
}

[shader("compute")] [numthreads(threads, 1, 1)]
void main<T : IElement>(uniform Tensors<T> tensors, uniform Moments* partials, uniform uint tiles,
                        uniform uint totalGroups, uniform float eps, uint3 workgroup : SV_GroupID) {
    const Phase phase = Phase(phaseNumber);
    uint tile = uint(foldedWorkgroup(workgroup));
    if (tile >= tiles) return;
    // The second pass starts with what the first left in the cache.
    if (phase == Phase.apply) tile = tiles - 1 - tile;
    const uint thread = threadInWorkgroup(subgroupSize);
    const int partSize = T.perVector / parts;
    const uint slab = tile % uint(slabs);
    const uint chunk = tile / uint(slabs) % uint(chunks);
    const uint sample = tile / uint(slabs) / uint(chunks);
    const uint firstGroup = sample * groups + slab * slabGroups;
    const uint slabChannel = thread % uint(across) * T.perVector;
    const uint channel = slab * slabGroups * groupChannels + slabChannel;
    const int firstPosition = int(chunk) * steps * down;
    const int position = firstPosition + int(thread / uint(across));
    const bool isWorking = across * down == threads || thread < across * down;
    const int positions = isWorking ? positionsFrom(position) : 0;
    const int64_t start = (int64_t(sample) * spatial + position) * channels + channel;

    Held<T> held;
    if (phase == Phase.apply) {
        held.load(tensors.x + start, positions, rounds - 1);
    } else {
        Moments moments[maxPerVector] = {};
        [loop] for (int round = 0; round < rounds; ++round) {
            held.load(tensors.x + start, positions, round);
            held.addTo(moments, workgroup);
        }
        [unroll] for (int part = 0; part < parts; ++part) {
            if (isWorking) partMoments[thread * parts + part] = float2(moments[part].mean, moments[part].squares);
        }
        GroupMemoryBarrierWithGroupSync();
    }

    const bool findsStatistics = phase != Phase.apply || mergesLate != 0;
    if (findsStatistics) {
        for (int first = 0; first < slabGroups; first += threads / mergeLanes) {
            const uint group = first + thread / uint(mergeLanes);
            const uint lane = thread % uint(mergeLanes);
            Moments all;
            if (phase == Phase.apply) {
                all = mergeChunks(partials + int64_t(firstGroup + min(group, slabGroups - 1)) * chunks, lane);
            } else {
                all = mergeParts(group, lane, firstPosition, partSize);
            }
            if (lane != 0 || group >= slabGroups) continue;
            if (phase == Phase.measure) {
                partials[int64_t(firstGroup + group) * chunks + chunk] = all;
            } else {
                groupStatistics[group] = float2(all.mean, all.rstd(eps));
                if (chunk != 0) continue;
                tensors.mean[firstGroup + group] = all.mean;
                tensors.rstd[firstGroup + group] = all.rstd(eps);
            }
        }
        if (phase == Phase.measure) return;
        GroupMemoryBarrierWithGroupSync();
    }

    float scale[maxPerVector] = {};
    float shift[maxPerVector] = {};
    [ForceUnroll] for (int four = 0; four < T.perVector; four += 4) {
        const float4 gamma = loadFour(tensors.gamma + channel + four);
        const float4 beta = loadFour(tensors.beta + channel + four);
        [ForceUnroll] for (int i = 0; i < 4; ++i) {
            const uint group = (slabChannel + (four + i) / partSize * partSize) / uint(groupChannels);
            float2 statistics;
            if (findsStatistics) {
                statistics = groupStatistics[group];
            } else {
                statistics = float2(tensors.mean[firstGroup + group], tensors.rstd[firstGroup + group]);
            }
            scale[four + i] = gamma[i] * statistics.y;
            shift[four + i] = beta[i] - statistics.x * scale[four + i];
        }
    }
    [loop] for (int round = rounds - 1; round >= 0; --round) {
        if (round != rounds - 1) held.load(tensors.x + start, positions, round);
        [unroll] for (int d = 0; d < depth; ++d) {
            if (d >= unforeseen(held.count, workgroup)) continue;
            const uint4 bits = afresh<T>(held.vectors[d], workgroup, scale[0]);
            float y[maxPerVector] = {};
            [ForceUnroll] for (int i = 0; i < T.perVector; ++i) y[i] = swish(T.unpack(bits, i) * scale[i] + shift[i]);
            storeVector(tensors.y + start + (round * depth + d) * down * channels, y);
        }
    }
}
