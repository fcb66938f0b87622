// The transforms of Winograd's F(2x2,3x3) and F(4x4,3x3) on the height and width axes, at the points
// 0, 1, -1 (and 2, -2) and infinity. Between them, igemm.slang convolves along depth in f32, with one group
// for each point of the patch and group of the case. A thread transforms one patch of one channel in
// registers. Bound by memory.
import kernels.common.element;
import kernels.common.grid;

/// Outputs along one side of a tile: 2 or 4.
[vk::constant_id(0)] const int tile = 2;

static const int threads = 128;
static const int span = tile + 2;
static const int maxSpan = 6;

typealias Line = float[maxSpan];
typealias Patch = Line[maxSpan];

enum Transform { input, filter, output }

/// Multiplies by B^T, G or A^T.
Line transformLine(Transform transform, Line v) {
    if (transform == Transform.input) {
        if (tile == 2) return { v[0] - v[2], v[1] + v[2], v[2] - v[1], v[1] - v[3], 0, 0 };
        const float even1 = v[4] - 4 * v[2], odd1 = v[3] - 4 * v[1], even2 = v[4] - v[2], odd2 = 2 * (v[3] - v[1]);
        return { 4 * v[0] - 5 * v[2] + v[4], even1 + odd1, even1 - odd1,
                 even2 + odd2,               even2 - odd2, 4 * v[1] - 5 * v[3] + v[5] };
    }
    if (transform == Transform.filter) {
        const float even1 = v[0] + v[2], even2 = v[0] + 4 * v[2];
        if (tile == 2) return { v[0], 0.5 * (even1 + v[1]), 0.5 * (even1 - v[1]), v[2], 0, 0 };
        return { 0.25 * v[0],                     (even1 + v[1]) * (-1.0 / 6),     (even1 - v[1]) * (-1.0 / 6),
                 (even2 + 2 * v[1]) * (1.0 / 24), (even2 - 2 * v[1]) * (1.0 / 24), v[2] };
    }
    const float even1 = v[1] + v[2], odd1 = v[1] - v[2], even2 = v[3] + v[4], odd2 = v[3] - v[4];
    if (tile == 2) return { v[0] + even1, odd1 - v[3], 0, 0, 0, 0 };
    return { v[0] + even1 + even2, odd1 + 2 * odd2, even1 + 4 * even2, odd1 + 8 * odd2 + v[5], 0, 0 };
}

Patch transformRowsAndTranspose(Transform transform, Patch patch) {
    Patch result;
    [ForceUnroll] for (int i = 0; i < maxSpan; ++i) {
        const Line line = transformLine(transform, patch[i]);
        [ForceUnroll] for (int j = 0; j < maxSpan; ++j) result[j][i] = line[j];
    }
    return result;
}

Patch transformPatch(Transform transform, Patch patch) {
    return transformRowsAndTranspose(transform, transformRowsAndTranspose(transform, patch));
}

/// Where a thread's patch lies.
struct Place {
    uint sample;
    uint depth;
    uint2 corner;  ///< The tile's first row and column.
    uint tileIndex;
    uint slot;  ///< The channel on the transformed side, where groups are filled out.
}

/// A tensor of the case, cut into tiles. The weights are one too: a sample is a filter, and has one tile.
struct Tiling {
    int64_t sampleStride;
    uint channelStride;
    uint positionStride;
    uint samples, depth, height, width;
    uint tilesHigh, tilesWide;
    uint groups;
    uint channels;  ///< Of one group.
    uint slots;     ///< Of one group: its channels, filled out.
    uint run;       ///< Slots that neighbouring threads take, before the next tile's.

    Optional<Place> place(uint3 workgroup, uint thread) {
        const uint index = uint(foldedWorkgroup(workgroup)) * threads + thread;
        const uint runs = (groups * slots + run - 1) / run;
        const uint tiles = tilesHigh * tilesWide;
        const uint inPlane = index / run % tiles;
        const uint plane = index / run / tiles / runs;
        const Place found = { plane / depth, plane % depth, uint2(inPlane / tilesWide, inPlane % tilesWide) * tile,
                              plane * tiles + inPlane, index / run / tiles % runs * run + index % run };
        if (found.sample >= samples || found.slot >= groups * slots) return none;
        return found;
    }

    int64_t planeStart(Place at) {
        const uint channel = at.slot / slots * channels + at.slot % slots;
        return sampleStride * at.sample + int64_t(channelStride) * channel +
               int64_t(at.depth * height * width) * positionStride;
    }

    /// Zero outside the plane, and in the slots that are no channel.
    Patch read<T : IElement>(T* tensor, Place at, uint2 pad, int size) {
        T* plane = tensor + planeStart(at);
        Patch patch = {};
        [ForceUnroll] for (int i = 0; i < maxSpan; ++i) {
            [ForceUnroll] for (int j = 0; j < maxSpan; ++j) {
                const uint2 from = at.corner - pad + uint2(i, j);
                if (i < size && j < size && from.x < height && from.y < width && at.slot % slots < channels)
                    patch[i][j] = plane[int64_t(from.x * width + from.y) * positionStride].widen();
            }
        }
        return patch;
    }
}

void writePoints(float* first, int64_t pointStride, Patch patch) {
    [ForceUnroll] for (int i = 0; i < maxSpan; ++i) {
        [ForceUnroll] for (int j = 0; j < maxSpan; ++j) {
            if (i < span && j < span) first[pointStride * (i * span + j)] = patch[i][j];
        }
    }
}

/// Writes [tile][point][slot].
[shader("compute")] [numthreads(threads, 1, 1)]
void transformInput<T : IElement>(uniform T* x, uniform float* points, uniform Tiling tiling, uniform uint padHeight,
                                  uniform uint padWidth, uint3 workgroup : SV_GroupID, uint thread : SV_GroupIndex) {
    if (let at = tiling.place(workgroup, thread)) {
        const int64_t slots = tiling.groups * tiling.slots;
        writePoints(points + (slots * span * span * at.tileIndex + at.slot), slots,
                    transformPatch(Transform.input, tiling.read(x, at, uint2(padHeight, padWidth), span)));
    }
}

/// Writes [point][filter][depth tap][slot].
[shader("compute")] [numthreads(threads, 1, 1)]
void transformFilter<T : IElement>(uniform T* w, uniform float* points, uniform Tiling tiling,
                                   uint3 workgroup : SV_GroupID, uint thread : SV_GroupIndex) {
    if (let at = tiling.place(workgroup, thread)) {
        const int64_t slots = tiling.slots;
        writePoints(points + (slots * at.tileIndex + at.slot), slots * tiling.samples * tiling.depth,
                    transformPatch(Transform.filter, tiling.read(w, at, 0, 3)));
    }
}

/// Reads [tile][point][filter]. `bias` is null if there is none.
[shader("compute")] [numthreads(threads, 1, 1)]
void transformOutput<T : IElement>(uniform float* points, uniform T* bias, uniform T* y, uniform Tiling tiling,
                                   uint3 workgroup : SV_GroupID, uint thread : SV_GroupIndex) {
    if (let at = tiling.place(workgroup, thread)) {
        const int64_t slots = tiling.groups * tiling.slots;
        Patch patch = {};
        [ForceUnroll] for (int i = 0; i < maxSpan; ++i) {
            [ForceUnroll] for (int j = 0; j < maxSpan; ++j) {
                if (i < span && j < span) patch[i][j] = points[slots * (span * span * at.tileIndex + i * span + j) + at.slot];
            }
        }
        patch = transformPatch(Transform.output, patch);
        float offset = 0;
        if (bias != nullptr) offset = bias[at.slot].widen();
        T* plane = y + tiling.planeStart(at);
        [ForceUnroll] for (int i = 0; i < maxSpan - 2; ++i) {
            [ForceUnroll] for (int j = 0; j < maxSpan - 2; ++j) {
                const uint2 to = at.corner + uint2(i, j);
                if (i < tile && j < tile && to.x < tiling.height && to.y < tiling.width)
                    plane[int64_t(to.x * tiling.width + to.y) * tiling.positionStride] = T.narrow(patch[i][j] + offset);
            }
        }
    }
}
