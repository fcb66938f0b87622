// Flash attention on cooperative matrices: 16-bit factors and f32 sums.
//
// A subgroup keeps one matrix's height of rows in registers: their queries and their sums. The workgroup stages 32
// keys and values at a time in shared memory, and reads the next into registers meanwhile. Vulkan does not tell which
// lane holds which element of a matrix, so scores and weights pass through shared memory too, where a few lanes share
// each row's softmax. That traffic bounds it.
import kernels.attention.vulkan.sizes;
import kernels.common.grid;
import kernels.common.shared_matrix;

/// Slang takes no specialization constant in a matrix type, so each shape is a build of its own.
static const int side = MATRIX_SIZE;
static const int terms = MATRIX_TERMS;
static const int tileKeys = 32;
/// The limits to which Slang unrolls loops. shared_matrix.slang says why.
static const int maxDim = 128;
static const int maxDimTiles = maxDim / side;
static const int maxQueryTiles = maxDim / terms;
static const float log2e = 1.4426950408889634;

[vk::constant_id(0)] const int lanes = 32;
[vk::constant_id(1)] const int subgroups = 8;
[vk::constant_id(2)] const int threads = 256;
[vk::constant_id(3)] const int dimTiles = 8;

typealias Left = linalg.CoopMat<FACTOR, MemoryScope.Subgroup, side, terms, Use.MatrixA>;
typealias Right = linalg.CoopMat<FACTOR, MemoryScope.Subgroup, terms, side, Use.MatrixB>;
typealias Sums = linalg.CoopMat<float, MemoryScope.Subgroup, side, side, Use.MatrixAccumulator>;

// Sizes in vectors of 16 bytes. An odd pitch spreads eight rows over all banks.
static const int sideVectors = side / 8;
static const int termVectors = terms / 8;
static const int keyVectors = dimTiles * sideVectors;
static const int keyPitch = keyVectors | 1;
static const int scorePitch = tileKeys / 4 + 1;
static const int weightPitch = tileKeys / 8 + 1;
static const int threadVectors = (tileKeys * keyVectors + threads - 1) / threads;

static const int queryTiles = keyVectors / termVectors;
static const int rowLanes = lanes / side;
/// A row of sums has side / 4 vectors. Where it has fewer than lanes, some lanes get none.
static const int sumVectors = (side / 4 + rowLanes - 1) / rowLanes;
/// Each lane takes runs of 8 of its row's keys.
static const int runs = tileKeys / 8 / rowLanes;

groupshared uint4 stagedKeys[tileKeys * keyPitch];
groupshared uint4 stagedValues[tileKeys * keyPitch];
groupshared uint4 stagedScores[subgroups * side * scorePitch];
groupshared uint4 stagedWeights[subgroups * side * weightPitch];

int firstRow() { return int(WaveGetWaveIndex()) * side; }
int ownRow() { return firstRow() + int(WaveGetLaneIndex()) % side; }
int ownPart() { return int(WaveGetLaneIndex()) / side; }
bool holdsSums() { return rowLanes <= side / 4 || ownPart() < side / 4; }

[ForceInline] Shared<uint4> scoreAt(int row, int vector) { return __getAddress(stagedScores[row * scorePitch + vector]); }
[ForceInline] Shared<uint4> weightAt(int row, int vector) { return __getAddress(stagedWeights[row * weightPitch + vector]); }
[ForceInline] Shared<uint4> keyAt(int key, int vector) { return __getAddress(stagedKeys[key * keyPitch + vector]); }
[ForceInline] Shared<uint4> valueAt(int key, int vector) { return __getAddress(stagedValues[key * keyPitch + vector]); }

/// A thread's vectors of a tile of `k` or `v`, with zeros past the keys and past the dim.
[ForceInline]
void readTile<T : IElement>(T* tensor, Sizes sizes, Share share, int firstKey, uint thread,
                            out uint4 vectors[threadVectors]) {
    [UNROLL] for (int i = 0; i < threadVectors; ++i) {
        const int key = (i * threads + thread) / keyVectors;
        const int column = (i * threads + thread) % keyVectors * 8;
        vectors[i] = 0;
        if (key < min(share.endKey - firstKey, tileKeys) && column < sizes.dim)
            vectors[i] = loadBits(tensor + share.keyStart(firstKey + key) + column);
    }
}

[ForceInline]
Left readQueries<T : IElement>(T* q, Sizes sizes, Share share, int queryTile) {
    [loop] for (int vector = ownPart(); vector < termVectors; vector += rowLanes) {
        const int column = queryTile * terms + 8 * vector;
        uint4 bits = 0;
        if (ownRow() < share.rows && column < sizes.dim) bits = loadBits(q + share.rowAt(ownRow()) * sizes.dim + column);
        storeShared(weightAt(ownRow(), vector), bits);
    }
    GroupMemoryBarrierWithWaveSync();
    const Left queries = Left.loadShared<Order.RowMajor>(weightAt(firstRow(), 0), weightPitch);
    GroupMemoryBarrierWithWaveSync();
    return queries;
}

[ForceInline]
void stageScores(Left queries[maxQueryTiles]) {
    [FORCE_UNROLL] for (int first = 0; first < tileKeys; first += side) {
        Sums scores = Sums(0.0f);
        [FORCE_UNROLL] for (int i = 0; i < maxQueryTiles; ++i) if (i < queryTiles) {
            const Right keys = Right.loadShared<Order.ColumnMajor>(keyAt(first, i * termVectors), keyPitch);
            scores = linalg.coopMatMulAdd<float, false>(queries[i], keys, scores);
        }
        scores.storeShared<Order.RowMajor>(scoreAt(firstRow(), first / 4), scorePitch);
    }
}

/// One lane's part of its row's softmax. The maximum is in base 2.
struct Softmax {
    float maximum = lowest;
    float total = 0;

    /// Turns the staged scores into weights. Gives the factor by which the earlier weights fade.
    [mutating] [ForceInline]
    float stageWeights<T : IElement>(int admitted, float scale) {
        float scores[8 * runs];
        float highest = maximum;
        [UNROLL] for (int i = 0; i < 2 * runs; ++i) {
            const int vector = 2 * runs * ownPart() + i;
            const float4 four = asfloat(loadShared(scoreAt(ownRow(), vector))) * (scale * log2e);
            [ForceUnroll] for (int j = 0; j < 4; ++j) {
                scores[4 * i + j] = 4 * vector + j < admitted ? four[j] : lowest;
                highest = max(highest, scores[4 * i + j]);
            }
        }
        [UNROLL] for (int mask = side; mask < lanes; mask *= 2)
            highest = max(highest, WaveReadLaneAt(highest, WaveGetLaneIndex() ^ mask));
        const float fade = exp2(maximum - highest);
        maximum = highest;
        total *= fade;
        const float base = maximum > lowest ? maximum : 0;
        [UNROLL] for (int run = 0; run < runs; ++run) {
            float weights[8];
            [ForceUnroll] for (int j = 0; j < 8; ++j) {
                weights[j] = exp2(scores[8 * run + j] - base);
                total += weights[j];
            }
            storeShared(weightAt(ownRow(), runs * ownPart() + run), T.pack(weights));
        }
        return fade;
    }
}

/// Multiplies each row of the sums by its lanes' factor.
[ForceInline]
void scaleRows(inout Sums sums[maxDimTiles], float factor) {
    const bool changes = WaveActiveAnyTrue(factor < 1);
    if (changes && holdsSums()) {
        [UNROLL] for (int i = 0; i < sumVectors; ++i)
            storeShared(scoreAt(ownRow(), i * rowLanes + ownPart()), uint4(asuint(factor)));
    }
    GroupMemoryBarrierWithWaveSync();
    if (!changes) return;
    const Sums factors = Sums.loadShared<Order.RowMajor>(scoreAt(firstRow(), 0), scorePitch);
    [FORCE_UNROLL] for (int i = 0; i < maxDimTiles; ++i) if (i < dimTiles) {
        Sums scaled = sums[i];
        [UNROLL] for (int j = 0; j < Sums.GetLength(); ++j) scaled[j] = scaled[j] * factors[j];
        sums[i] = scaled;
    }
}

[ForceInline]
void addValues(inout Sums sums[maxDimTiles]) {
    [FORCE_UNROLL] for (int first = 0; first < tileKeys; first += terms) {
        const Left weights = Left.loadShared<Order.RowMajor>(weightAt(firstRow(), first / 8), weightPitch);
        [FORCE_UNROLL] for (int i = 0; i < maxDimTiles; ++i) if (i < dimTiles) {
            const Right values = Right.loadShared<Order.RowMajor>(valueAt(first, i * sideVectors), keyPitch);
            sums[i] = linalg.coopMatMulAdd<float, false>(weights, values, sums[i]);
        }
    }
}

[ForceInline]
void storeRows<T : IElement>(T* o, float* partials, Sizes sizes, Share share, int dimTile, Sums sums, float factor) {
    sums.storeShared<Order.RowMajor>(scoreAt(firstRow(), 0), scorePitch);
    GroupMemoryBarrierWithWaveSync();
    [UNROLL] for (int i = 0; i < sumVectors; ++i) {
        const int vector = i * rowLanes + ownPart();
        const int column = dimTile * side + 4 * vector;
        if (!holdsSums() || ownRow() >= share.rows || column >= sizes.dim) continue;
        const float4 four = asfloat(loadShared(scoreAt(ownRow(), vector))) * factor;
        const int64_t at = sizes.partialRow(share.split, share.rowAt(ownRow())) + column;
        if (sizes.splits > 1) {
            storeFour(partials + at, four);
        } else {
            storeFour(o + at, four);
        }
    }
    GroupMemoryBarrierWithWaveSync();
}

[shader("compute")] [numthreads(threads, 1, 1)]
void main<T : IElement>(uniform T* q, uniform T* k, uniform T* v, uniform T* o, uniform float* lse,
                        uniform float* partials, uniform Sizes sizes, uint3 workgroup : SV_GroupID,
                        uint thread : SV_GroupIndex) {
    const Share share = Share(sizes, foldedWorkgroup(workgroup), subgroups * side);
    if (!share.exists()) return;
    uint4 nextKeys[threadVectors];
    uint4 nextValues[threadVectors];
    readTile(k, sizes, share, share.firstKey, thread, nextKeys);
    readTile(v, sizes, share, share.firstKey, thread, nextValues);
    Left queries[maxQueryTiles];
    Sums sums[maxDimTiles];
    [FORCE_UNROLL] for (int i = 0; i < maxQueryTiles; ++i) if (i < queryTiles)
        queries[i] = readQueries(q, sizes, share, i);
    [FORCE_UNROLL] for (int i = 0; i < maxDimTiles; ++i) if (i < dimTiles) sums[i] = Sums(0.0f);
    const int admitted = share.admitted(ownRow());
    const int subgroupEnd = firstRow() < share.rows ? share.admitted(firstRow() + side - 1) : 0;
    Softmax softmax = {};

    [loop] for (int firstKey = share.firstKey; firstKey < share.endKey; firstKey += tileKeys) {
        [UNROLL] for (int i = 0; i < threadVectors; ++i) {
            const int at = i * threads + thread;
            if (at >= tileKeys * keyVectors) continue;
            storeShared(keyAt(at / keyVectors, at % keyVectors), nextKeys[i]);
            storeShared(valueAt(at / keyVectors, at % keyVectors), nextValues[i]);
        }
        GroupMemoryBarrierWithGroupSync();
        readTile(k, sizes, share, firstKey + tileKeys, thread, nextKeys);
        readTile(v, sizes, share, firstKey + tileKeys, thread, nextValues);
        // lavapipe takes a subgroup's barrier for the workgroup's, so idle subgroups must reach it too.
        const bool hasKeys = firstKey < subgroupEnd;
        if (hasKeys) stageScores(queries);
        GroupMemoryBarrierWithWaveSync();
        float fade = 1;
        if (hasKeys) fade = softmax.stageWeights<T>(admitted - firstKey, sizes.scale);
        GroupMemoryBarrierWithWaveSync();
        scaleRows(sums, fade);
        if (hasKeys) addValues(sums);
        GroupMemoryBarrierWithGroupSync();
    }

    float total = softmax.total;
    [UNROLL] for (int mask = side; mask < lanes; mask *= 2) total += WaveReadLaneAt(total, WaveGetLaneIndex() ^ mask);
    if (ownRow() < share.rows && ownPart() == 0)
        sizes.storeLse(lse, partials, share.split, share.rowAt(ownRow()), softmax.maximum / log2e, total);
    [FORCE_UNROLL] for (int i = 0; i < maxDimTiles; ++i) if (i < dimTiles)
        storeRows(o, partials, sizes, share, i, sums[i], total > 0 ? 1 / total : 0);
}
