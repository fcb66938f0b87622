// The tiling of groups whose channels are last. A workgroup takes a slab of whole groups, `across` vectors wide.
// Each thread keeps to one vector of channels, and holds it in registers at `depth` positions at a time. The
// last of its `rounds` is read once, and earlier ones again from the cache. A vector may straddle groups: it is
// cut into `parts` that do not. A split reduction cuts the positions into `chunks`.
module slab;

__exported import kernels.common.reduction_tile;

[vk::constant_id(5)] public const int groups = 1;
[vk::constant_id(6)] public const int groupChannels = 1;
[vk::constant_id(7)] public const int spatial = 1;
[vk::constant_id(8)] public const int across = 1;
[vk::constant_id(9)] public const int down = 1;
[vk::constant_id(10)] public const int rounds = 1;
[vk::constant_id(11)] public const int parts = 1;
[vk::constant_id(12)] public const int slabGroups = 1;
[vk::constant_id(13)] public const int mergeLanes = 1;  // How many threads merge each group.

public static const int channels = groups * groupChannels;
public static const int steps = rounds * depth;
static const int slabs = groups / slabGroups;

/// How many of its `steps` positions exist, for a thread whose first is `position`.
public int positionsFrom(int position) {
    if (chunks * steps * down == spatial) return steps;
    return int(min(uint(max(spatial - position + down - 1, 0)) / uint(down), uint(steps)));
}

/// What a thread holds of a tile.
public struct SlabPlace {
    public uint thread, chunk, sample, firstGroup, firstChannel;
    public int firstPosition, partSize;
    public bool isWorking;
    public HiddenZero hidden;
    uint slabChannel;  // The first of this thread's vector, counted from `firstChannel`.
    int positions;
    int64_t start;

    public __init(uint tile, uint3 workgroup, int perVector) {
        const uint slab = tile % uint(slabs);
        thread = threadInWorkgroup(subgroupSize);
        chunk = tile / uint(slabs) % uint(chunks);
        sample = tile / uint(slabs) / uint(chunks);
        firstGroup = sample * groups + slab * slabGroups;
        firstChannel = slab * slabGroups * groupChannels;
        slabChannel = thread % uint(across) * perVector;
        firstPosition = int(chunk) * steps * down;
        partSize = perVector / parts;
        const int position = firstPosition + int(thread / uint(across));
        isWorking = across * down == threads || thread < across * down;
        positions = isWorking ? positionsFrom(position) : 0;
        start = (int64_t(sample) * spatial + position) * channels + (firstChannel + slabChannel);
        hidden = HiddenZero(workgroup);
    }

    public uint channel() { return firstChannel + slabChannel; }
    /// Of the vector's element `i`, counted from `firstGroup`.
    public uint groupOf(int i) { return (slabChannel + i / partSize * partSize) / uint(groupChannels); }
    public int64_t offset(int round, int d) { return start + (round * depth + d) * down * channels; }

    /// How many of a round's positions exist. It may be negative, or more than `depth`.
    public int count(int round) {
        return chunks * steps * down == spatial && across * down == threads ? depth : positions - round * depth;
    }

    /// Those that do not exist are zeros.
    [ForceInline] public void load<T>(T* tensor, int round, inout uint4 vectors[depth]) {
        [unroll] for (int d = 0; d < depth; ++d) {
            vectors[d] = uint4(0);
            if (d < count(round)) vectors[d] = loadBits(tensor + offset(round, d));
        }
    }
}
