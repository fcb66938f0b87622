// Attention of any size in f32 arithmetic, with an online softmax. A workgroup makes a square tile of `o`, 4 x 4
// elements a thread, and takes as many keys at a time. Both products pass through shared memory 16 terms at a time,
// and reads of it bound the kernel. A dim that is wider than the tile has its scores computed once for each tile.
import kernels.attention.vulkan.sizes;
import kernels.common.grid;

[vk::constant_id(0)] const int side = 8;
static const int threads = side * side;
static const int tile = 4 * side;
static const int pitch = tile + 1;
static const int depth = 16;

/// A row for each term. On the left are queries or weights, and on the right keys or values.
groupshared float left[tile * pitch];
groupshared float right[depth * pitch];
/// For each row, one value from each thread across.
groupshared float parts[tile * side];

struct Thread {
    int down;
    int across;

    int row(int index) { return down + index * side; }
    int column(int index) { return across + index * side; }

    void multiply(int firstLeft, int terms, inout float sums[16]) {
        GroupMemoryBarrierWithGroupSync();
        for (int term = 0; term < terms; ++term) {
            float4 lefts, rights;
            [ForceUnroll] for (int i = 0; i < 4; ++i) {
                lefts[i] = left[(firstLeft + term) * pitch + row(i)];
                rights[i] = right[term * pitch + column(i)];
            }
            [ForceUnroll] for (int i = 0; i < 16; ++i) sums[i] += lefts[i / 4] * rights[i % 4];
        }
        GroupMemoryBarrierWithGroupSync();
    }

    /// The maximum or the sum of `own` over the threads across.
    float4 reduce(float4 own, bool isMaximum) {
        [ForceUnroll] for (int i = 0; i < 4; ++i) parts[row(i) * side + across] = own[i];
        GroupMemoryBarrierWithGroupSync();
        float4 all = isMaximum ? lowest : 0;
        for (int other = 0; other < side; ++other) {
            [ForceUnroll] for (int i = 0; i < 4; ++i) {
                const float part = parts[row(i) * side + other];
                all[i] = isMaximum ? max(all[i], part) : all[i] + part;
            }
        }
        return all;
    }
}

[shader("compute")]
[numthreads(side, side, 1)]
void main<T : IElement>(uniform T* q, uniform T* k, uniform T* v, uniform T* o, uniform float* lse,
                        uniform float* partials, uniform Sizes sizes, uint3 workgroup : SV_GroupID,
                        uint thread : SV_GroupIndex) {
    const int columnTiles = (sizes.dim + tile - 1) / tile;
    const Share share = Share(sizes, foldedWorkgroup(workgroup) / columnTiles, tile);
    if (!share.exists()) return;
    const int firstColumn = int(foldedWorkgroup(workgroup) % columnTiles) * tile;
    const Thread own = {thread / side, thread % side};
    int4 admitted;
    [ForceUnroll] for (int i = 0; i < 4; ++i) admitted[i] = share.admitted(own.row(i));

    float sums[16] = {};
    float4 maximum = lowest;
    float4 total = 0;
    for (int firstKey = share.firstKey; firstKey < share.endKey; firstKey += tile) {
        const int keys = min(share.endKey - firstKey, tile);
        float scores[16] = {};
        for (int first = 0; first < sizes.dim; first += depth) {
            for (int at = thread; at < tile * depth; at += threads) {
                const int line = at / depth;
                const int column = first + at % depth;
                float2 pair = 0;
                if (column < sizes.dim && line < share.rows) pair.x = q[share.rowAt(line) * sizes.dim + column].widen();
                if (column < sizes.dim && line < keys) pair.y = k[share.keyStart(firstKey + line) + column].widen();
                left[at % depth * pitch + line] = pair.x;
                right[at % depth * pitch + line] = pair.y;
            }
            own.multiply(0, min(sizes.dim - first, depth), scores);
        }

        float4 highest = maximum;
        [ForceUnroll] for (int i = 0; i < 16; ++i) {
            scores[i] = firstKey + own.column(i % 4) < admitted[i / 4] ? scores[i] * sizes.scale : lowest;
            highest[i / 4] = max(highest[i / 4], scores[i]);
        }
        highest = own.reduce(highest, true);
        const float4 fade = exp(maximum - highest);
        maximum = highest;
        total *= fade;
        [ForceUnroll] for (int i = 0; i < 16; ++i) {
            const float weight = scores[i] > lowest ? exp(scores[i] - maximum[i / 4]) : 0;
            left[own.column(i % 4) * pitch + own.row(i / 4)] = weight;
            total[i / 4] += weight;
            sums[i] *= fade[i / 4];
        }

        for (int first = 0; first < keys; first += depth) {
            for (int at = thread; at < tile * depth; at += threads) {
                const int key = first + at / tile;
                const int column = firstColumn + at % tile;
                float value = 0;
                if (key < keys && column < sizes.dim) value = v[share.keyStart(firstKey + key) + column].widen();
                right[at / tile * pitch + at % tile] = value;
            }
            own.multiply(first, min(keys - first, depth), sums);
        }
    }

    total = own.reduce(total, false);
    for (int i = 0; i < 4 && own.row(i) < share.rows; ++i) {
        const int64_t row = share.rowAt(own.row(i));
        if (firstColumn + own.across == 0) sizes.storeLse(lse, partials, share.split, row, maximum[i], total[i]);
        for (int j = 0; j < 4 && firstColumn + own.column(j) < sizes.dim; ++j) {
            const float value = total[i] > 0 ? sums[4 * i + j] / total[i] : 0;
            const int64_t at = sizes.partialRow(share.split, row) + firstColumn + own.column(j);
            if (sizes.splits > 1) {
                partials[at] = value;
            } else {
                o[at] = T.narrow(value);
            }
        }
    }
}
