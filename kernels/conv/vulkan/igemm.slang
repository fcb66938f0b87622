// Implicit GEMM on the f32 units, for any dtype.
//
// A thread keeps 8 x 8 sums in registers. A stage holds 16 elements of the reduction for the tile's rows and
// filters in padded shared memory, as f32, while the next stage is gathered into registers. A thread reads
// four elements of a row at once, which makes 16 shared loads for 256 multiply-adds. Bound by instruction issue.
import kernels.common.element;
import kernels.common.grid;
import kernels.conv.vulkan.gather;

[vk::constant_id(0)] const int rowThreads = 16;
[vk::constant_id(1)] const int filterThreads = 8;
[vk::constant_id(2)] const int threads = 128;
/// Vectors that a thread gathers in a stage.
[vk::constant_id(3)] const int rowLoads = 4;
[vk::constant_id(4)] const int filterLoads = 2;

static const int perThread = 8;
static const int tileRows = rowThreads * perThread;
static const int tileFilters = filterThreads * perThread;
static const int stageQuads = 4;
// An odd pitch spreads eight rows over all banks.
static const int pitch = stageQuads + 1;

groupshared float4 stagedInputs[tileRows * pitch];
groupshared float4 stagedWeights[tileFilters * pitch];
groupshared Source sources[tileRows];
groupshared int64_t targets[tileRows];

/// Neighbouring threads read neighbouring slots of `stagedWeights`, yet each owns runs of four filters.
uint filterInSlot(uint slot) {
    const uint j = slot / filterThreads;
    return (j / 4 * filterThreads + slot % filterThreads) * 4 + j % 4;
}

/// One thread's share of a stage, on its way from global to shared memory.
struct Stage<T : IElement> {
    static const int quadsPerVector = T.perVector / 4;
    static const int vectors = stageQuads / quadsPerVector;
    Gathered inputs[rowLoads];
    Gathered weights[filterLoads];

    [ForceInline] [mutating]
    void gather(Geometry geometry, Tile tile, uint4* x, uint4* w, uint stage, uint thread) {
        const uint column = stage * vectors + thread % vectors;
        const Source source = geometry.columnSource(column);
        [unroll] for (int i = 0; i < rowLoads; ++i)
            inputs[i] = gatherVector(x, sources[(i * threads + thread) / vectors], source);
        [unroll] for (int i = 0; i < filterLoads; ++i) {
            const uint slot = (i * threads + thread) / vectors;
            const uint filter = tile.firstFilter + filterInSlot(slot);
            weights[i] = Gathered.load(w, (tile.group * geometry.filters + filter) * geometry.columns() + column,
                                       filter < geometry.filters && column < geometry.columns());
        }
    }

    [ForceInline]
    void share(uint thread) {
        [ForceUnroll] for (int quad = 0; quad < quadsPerVector; ++quad) {
            const uint inRow = thread % vectors * quadsPerVector + quad;
            [unroll] for (int i = 0; i < rowLoads; ++i)
                stagedInputs[(i * threads + thread) / vectors * pitch + inRow] = quadOf<T>(inputs[i].value(), quad);
            [unroll] for (int i = 0; i < filterLoads; ++i) {
                const uint slot = (i * threads + thread) / vectors;
                if (slot < tileFilters) stagedWeights[slot * pitch + inRow] = quadOf<T>(weights[i].value(), quad);
            }
        }
    }
}

[ForceInline]
void multiplyStage(uint rowThread, uint filterThread, inout float sums[perThread][perThread]) {
    [unroll] for (int quad = 0; quad < stageQuads; ++quad) {
        float4 inputs[perThread];
        [ForceUnroll] for (int i = 0; i < perThread; ++i)
            inputs[i] = stagedInputs[(i * rowThreads + rowThread) * pitch + quad];
        [ForceUnroll] for (int j = 0; j < perThread; ++j) {
            const float4 weights = stagedWeights[(j * filterThreads + filterThread) * pitch + quad];
            [ForceUnroll] for (int i = 0; i < perThread; ++i) {
                const float4 a = inputs[i];
                sums[i][j] = fma(a.w, weights.w, fma(a.z, weights.z, fma(a.y, weights.y, fma(a.x, weights.x, sums[i][j]))));
            }
        }
    }
}

[shader("compute")] [numthreads(threads, 1, 1)]
void main<T : IElement>(uniform uint4* x, uniform uint4* w, uniform T* bias, uniform T* y, uniform Split split,
                        uniform Geometry geometry, uint3 workgroup : SV_GroupID, uint thread : SV_GroupIndex) {
    const Share share = split.share(uint(foldedWorkgroup(workgroup)));
    let found = geometry.tile(share.tile, tileRows, tileFilters);
    if (!found.hasValue) return;
    const Tile tile = found.value;
    for (uint row = thread; row < tileRows; row += threads) {
        sources[row] = geometry.rowSource(tile.firstRow + row, tile.group);
        targets[row] = geometry.rowTarget(tile.firstRow + row);
    }
    GroupMemoryBarrierWithGroupSync();

    // Neighbouring threads run along whichever axis is contiguous in y.
    const uint rowThread = geometry.channelsFirst != 0 ? thread % rowThreads : thread / filterThreads;
    const uint filterThread = geometry.channelsFirst != 0 ? thread / rowThreads : thread % filterThreads;
    float sums[perThread][perThread] = {};
    const uint stages = (geometry.columns() + Stage<T>.vectors - 1) / Stage<T>.vectors;
    const uint begin = share.of(stages).x, end = share.of(stages).y;
    Stage<T> next;
    next.gather(geometry, tile, x, w, begin, thread);
    for (uint stage = begin; stage < end; ++stage) {
        next.share(thread);
        GroupMemoryBarrierWithGroupSync();
        next.gather(geometry, tile, x, w, stage + 1, thread);
        multiplyStage(rowThread, filterThread, sums);
        GroupMemoryBarrierWithGroupSync();
    }

    [ForceUnroll] for (int j = 0; j < perThread; j += 4) {
        const uint filter = tile.firstFilter + filterInSlot(j * filterThreads + filterThread);
        const uint channel = tile.group * geometry.filters + filter;
        const int count = int(geometry.filters - filter);
        const float4 offsets = loadBias(bias, channel, count);
        [ForceUnroll] for (int i = 0; i < perThread; ++i) {
            const uint row = i * rowThreads + rowThread;
            const float4 values = float4(sums[i][j], sums[i][j + 1], sums[i][j + 2], sums[i][j + 3]);
            if (share.parts > 1) {
                storeFour(split.at(share.part, tile.group, tile.firstRow + row, filter), values);
            } else if (targets[row] >= 0) {
                geometry.writeFour(y, targets[row], channel, count, values + offsets);
            }
        }
    }
}
