// Group normalisation + swish with channels last. A workgroup takes a slab of whole groups, `across` vectors
// of 16 bytes wide. Each thread keeps to one vector of channels, and holds it in registers at `depth`
// positions, so x is read once. A vector may straddle groups: it is cut into `parts` that do not, whose
// moments meet in shared memory. More positions than fit are cut into `chunks` for a split reduction.
// Memory bandwidth bounds it.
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
[vk::constant_id(10)] const int parts = 1;
[vk::constant_id(11)] const int slabGroups = 1;
[vk::constant_id(12)] const int mergeLanes = 1;  // How many threads merge each group's parts.

static const int channels = groups * groupChannels;
static const int slabs = groups / slabGroups;
static const int slabParts = across * parts;
static const int groupParts = slabParts / slabGroups;

groupshared float2 partMoments[down * slabParts];  // Mean and squares; the count follows from the place.
groupshared float2 groupStatistics[slabGroups];    // Mean and rstd.

/// How many of its `depth` positions exist, for a thread whose first is `position`.
int positionsFrom(int position) {
    return chunks * depth * down == spatial ? depth : clamp((spatial - position + down - 1) / down, 0, depth);
}

[shader("compute")] [numthreads(threads, 1, 1)]
void main<T : IElement>(uniform Tensors<T> tensors, uniform Moments* partials, uniform int64_t tiles,
                        uniform int64_t totalGroups, uniform float eps, uint3 workgroup : SV_GroupID) {
    const Phase phase = Phase(phaseNumber);
    int64_t tile = foldedWorkgroup(workgroup);
    if (tile >= tiles) return;
    // The second pass starts with what the first left in the cache.
    if (phase == Phase.apply) tile = tiles - 1 - tile;
    const int thread = threadInWorkgroup(subgroupSize);
    const int partSize = T.perVector / parts;
    const int slab = int(tile % slabs);
    const int chunk = int(tile / slabs % chunks);
    const int64_t sample = tile / slabs / chunks;
    const int64_t firstGroup = sample * groups + slab * slabGroups;
    const int slabChannel = thread % across * T.perVector;
    const int channel = slab * slabGroups * groupChannels + slabChannel;
    const int position = chunk * depth * down + thread / across;
    const bool isWorking = across * down == threads || thread < across * down;
    const int positions = isWorking ? positionsFrom(position) : 0;
    const int64_t start = (sample * spatial + position) * channels + channel;

    uint4 held[depth];
    [unroll] for (int d = 0; d < depth; ++d) {
        held[d] = uint4(0);
        if (d < positions) held[d] = loadBits(tensors.x + start + d * down * channels);
    }

    if (phase != Phase.apply) {
        float centre[maxPerVector] = {};
        float squares[maxPerVector] = {};
        [unroll] for (int d = 0; d < depth; ++d) {
            [ForceUnroll] for (int i = 0; i < T.perVector; ++i) centre[i / partSize] += T.unpack(held[d], i);
        }
        [unroll] for (int part = 0; part < parts; ++part) centre[part] /= float(max(positions * partSize, 1));
        [unroll] for (int d = 0; d < depth; ++d) {
            if (d >= positions) continue;
            const uint4 bits = afresh<T>(held[d], workgroup, centre[0]);
            [ForceUnroll] for (int i = 0; i < T.perVector; ++i) {
                const float deviation = T.unpack(bits, i) - centre[i / partSize];
                squares[i / partSize] += deviation * deviation;
            }
        }
        if (isWorking) {
            [unroll] for (int part = 0; part < parts; ++part)
                partMoments[thread * parts + part] = float2(centre[part], squares[part]);
        }
        GroupMemoryBarrierWithGroupSync();

        for (int first = 0; first < slabGroups; first += threads / mergeLanes) {
            const int group = first + thread / mergeLanes;
            const int items = group < slabGroups ? down * groupParts : 0;
            Moments own = {};
            for (int item = thread % mergeLanes; item < items; item += mergeLanes) {
                const int row = item / groupParts;
                const float2 part = partMoments[row * slabParts + group * groupParts + item % groupParts];
                own.add({float(positionsFrom(chunk * depth * down + row) * partSize), part.x, part.y});
            }
            const Moments all = laneMerge(own, mergeLanes);
            if (thread % mergeLanes != 0 || group >= slabGroups) continue;
            if (phase == Phase.measure) {
                partials[(firstGroup + group) * chunks + chunk] = all;
            } else {
                groupStatistics[group] = float2(all.mean, all.rstd(eps));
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
            const int group = (slabChannel + (four + i) / partSize * partSize) / groupChannels;
            float2 statistics;
            if (phase == Phase.apply) {
                statistics = float2(tensors.mean[firstGroup + group], tensors.rstd[firstGroup + group]);
            } else {
                statistics = groupStatistics[group];
            }
            scale[four + i] = gamma[i] * statistics.y;
            shift[four + i] = beta[i] - statistics.x * scale[four + i];
        }
    }
    [unroll] for (int d = 0; d < depth; ++d) {
        if (d >= unforeseen(positions, workgroup)) continue;
        const uint4 bits = afresh<T>(held[d], workgroup, scale[0]);
        float y[maxPerVector] = {};
        [ForceUnroll] for (int i = 0; i < T.perVector; ++i) y[i] = swish(T.unpack(bits, i) * scale[i] + shift[i]);
        storeVector(tensors.y + start + d * down * channels, y);
    }
}
