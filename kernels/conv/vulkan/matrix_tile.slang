// A workgroup's tile of an implicit GEMM on cooperative matrices: all but the loop that multiplies.
//
// A subgroup holds rowFragments x filterFragments sums in registers. A stage gathers `steps` fragments of the
// reduction for the tile's rows, and for the halo after them, into padded shared memory; each tap of the halo
// is then the same tile read from a later row. Weights never enter shared memory: they stream from
// pack_fragments.slang into registers, so the taps need no barrier. Outputs leave through shared memory, 16
// bytes a lane.
module matrix_tile;

import kernels.common.element;
import kernels.common.grid;
__exported import kernels.conv.vulkan.fragment;
__exported import kernels.conv.vulkan.gather;

[vk::constant_id(3)] public const int rowFragments = 4;
[vk::constant_id(4)] const int rowSubgroups = 4;
[vk::constant_id(5)] const int filterSubgroups = 1;
[vk::constant_id(6)] public const int threads = 128;
/// Vectors that a thread gathers in a stage.
[vk::constant_id(7)] public const int loads = 12;
[vk::constant_id(8)] const int sharedVectors = 1920;
/// Whether an output row is contiguous and aligned to 16 bytes.
[vk::constant_id(9)] const int vectorOutput = 1;
[vk::constant_id(10)] const int splits = 0;
/// The halo serves the taps of the width, then those of the height too.
[vk::constant_id(11)] public const int haloAxes = 0;
/// Whether a subgroup's rows are dealt to its fragments in turn, and not 16 or 8 to each.
[vk::constant_id(12)] const int interleaved = 0;

/// Of a subgroup's sums: the limit to which Slang unrolls loops. shared_matrix.slang says why.
public static const int maxSums = 16;

static const int subgroupRows = rowFragments * matrixM;
static const int subgroupFilters = filterFragments * matrixN;
static const int tileRows = rowSubgroups * subgroupRows;
static const int tileFilters = filterSubgroups * subgroupFilters;
static const int stageVectors = steps * stepVectors;
public static const int tapVectors = steps * filterFragments * fragmentVectors;
static const int rowsPerLoad = threads / stageVectors;
static const int stagedRows = loads * rowsPerLoad;
/// From one row of a fragment to the next, and from its first row to the next fragment's.
static const int rowStep = 1 + interleaved * (rowFragments - 1);
static const int fragmentStep = matrixM - interleaved * (matrixM - 1);
// An odd pitch spreads a fragment's rows over all banks.
public static const int stagePitch = rowStep * stageVectors | 1;
static const int outputVectors = subgroupFilters / 8;
static const int outputPitch = outputVectors * stagedOctet | 1;

groupshared uint4 staged[sharedVectors];
groupshared Source sources[stagedRows];
groupshared int64_t targets[tileRows];
groupshared float biases[tileFilters];

/// The taps that are served from shared memory, and how many rows lie between them.
public struct Halo {
    public uint taps;
    public uint width;
    public uint rowsPerTap;
    public uint rowsPerLine;  ///< From the last tap of a filter row to the first of the next.
    uint rows;
}

/// Where a row starts in the stage.
public uint slotOf(uint row) {
    return row / rowStep * stagePitch + row % rowStep * stageVectors;
}

[ForceInline]
public Inputs loadInputs(uint slot, int step) {
    return Inputs.loadShared<Order.RowMajor>(__getAddress(staged[slot + step * stepVectors]), stagePitch);
}

/// Copies a subgroup's pass of outputs from shared memory. `y` is at the first of the `filters` that remain.
void writePass<let passRows : int>(Element* y, uint filterStride, int filters, uint firstRow, uint scratch) {
    [loop] for (int first = 0; first < passRows * outputVectors; first += lanes) {
        // Lanes run along whichever axis is contiguous in y.
        const uint slot = first + WaveGetLaneIndex();
        const uint row = vectorOutput != 0 ? slot / outputVectors : slot % passRows;
        const int vector = vectorOutput != 0 ? slot % outputVectors : slot / passRows;
        if (slot >= passRows * outputVectors) continue;
        const int64_t target = loadShared(__getAddress(targets[firstRow + row * rowStep]));
        const uint octet = scratch + row * outputPitch + vector * stagedOctet;
        const uint4 bits =
            roundOctet(loadShared(__getAddress(staged[octet])), loadShared(__getAddress(staged[octet + stagedOctet - 1])));
        if (target < 0 || vector * 8 >= filters) continue;
        if (vectorOutput != 0) {
            storeBits(y + (target + vector * 8), bits);
        } else {
            [ForceUnroll] for (int i = 0; i < 8; ++i) {
                const int filter = vector * 8 + i;
                if (filter < filters) ((uint16_t*)y)[target + int64_t(filterStride) * filter] = bit_cast<uint16_t2>(bits[i / 2])[i % 2];
            }
        }
    }
}

/// What a thread knows of its workgroup's tile.
public struct MatrixTile {
    Geometry geometry;
    Share share;
    Tile tile;
    uint thread;
    uint filterInTile;
    /// The subgroup's, within the tile.
    public uint firstRow;
    /// The stages from x up to y.
    public uint2 stages;
    /// Where the subgroup's weights for them start, in vectors.
    public uint firstWeights;

    [ForceInline]
    public static Optional<MatrixTile> of(Geometry given, Split split, Halo halo, uint3 workgroup, uint thread) {
        // Known taps save two divisions a stage.
        Geometry geometry = given;
        if (haloAxes > 0) geometry.width.taps = 1;
        if (haloAxes > 1) geometry.height.taps = 1;
        Share share = { uint(foldedWorkgroup(workgroup)), 0, 1 };
        if (splits != 0) share = split.share(share.tile);
        let found = geometry.tile(share.tile, tileRows, tileFilters);
        if (!found.hasValue) return none;

        MatrixTile own;
        own.geometry = geometry;
        own.share = share;
        own.tile = found.value;
        own.thread = thread;
        own.filterInTile = WaveGetWaveIndex() / rowSubgroups * subgroupFilters;
        own.firstRow = WaveGetWaveIndex() % rowSubgroups * subgroupRows;
        const uint allStages = (geometry.columns() + stageVectors - 1) / stageVectors;
        const uint blocks = (geometry.filters + tileFilters - 1) / tileFilters * filterSubgroups;
        const uint2 needed = (geometry.columnsInside(own.tile.firstRow, tileRows) + uint2(0, stageVectors - 1)) / stageVectors;
        own.stages = needed.x + share.of(needed.y - needed.x);
        const uint block = own.tile.group * blocks + (own.tile.firstFilter + own.filterInTile) / subgroupFilters;
        own.firstWeights = (block * allStages + own.stages.x) * halo.taps * tapVectors;
        return own;
    }

    /// Fills the tables in shared memory. It comes before any gather.
    [ForceInline]
    public void describe(Halo halo, Element* bias) {
        for (uint row = thread; row < stagedRows; row += threads) {
            Source source = { 0, 0 };
            if (row < tileRows + halo.rows) source = geometry.rowSource(tile.firstRow + row, tile.group);
            storeShared(__getAddress(sources[row]), source);
        }
        for (uint row = thread; row < tileRows; row += threads)
            storeShared(__getAddress(targets[row]), geometry.rowTarget(tile.firstRow + row));
        for (uint i = thread; i < tileFilters; i += threads) {
            const uint filter = tile.firstFilter + i;
            float value = 0;
            if (bias != nullptr && filter < geometry.filters) value = bias[tile.group * geometry.filters + filter].widen();
            storeShared(__getAddress(biases[i]), value);
        }
        GroupMemoryBarrierWithGroupSync();
    }

    [ForceInline]
    public void gather(uint4* x, uint stage, out uint4 gathered[loads]) {
        const Source column = geometry.columnSource(stage * stageVectors + thread % stageVectors);
        Source rows[loads];
        [unroll] for (int i = 0; i < loads; ++i)
            rows[i] = loadShared(__getAddress(sources[i * rowsPerLoad + thread / stageVectors]));
        [unroll] for (int i = 0; i < loads; ++i) {
            gathered[i] = uint4(0);
            if ((rows[i].taps & column.taps) == column.taps)
                gathered[i] = loadAligned<16>(x + (rows[i].offset + column.offset));
        }
    }

    [ForceInline]
    public void stage(uint4 gathered[loads]) {
        [unroll] for (int i = 0; i < loads; ++i) {
            const uint slot = slotOf(i * rowsPerLoad + thread / stageVectors) + thread % stageVectors;
            storeShared(__getAddress(staged[slot]), gathered[i]);
        }
        GroupMemoryBarrierWithGroupSync();
    }

    /// A subgroup has at most `maxRows` fragments of rows. Only where they are not interleaved may a pass hold several.
    [ForceInline]
    public void store<let maxRows : int, let passFragments : int>(Sums sums[maxSums], Element* y, Split split) {
        const uint firstFilter = tile.firstFilter + filterInTile;
        if (share.parts > 1) {
            [ForceUnroll] for (int i = 0; i < maxSums; ++i) if (i < rowFragments * filterFragments) {
                float* partial = split.at(share.part, tile.group, tile.firstRow + firstRow + i / filterFragments * fragmentStep,
                                          firstFilter + i % filterFragments * matrixN);
                sums[i].Store<Order.RowMajor>(partial, 0, split.rowPitch * rowStep);
            }
            return;
        }

        const uint scratch = WaveGetWaveIndex() * passFragments * matrixM * outputPitch;
        Element* outputs = y + int64_t(geometry.filterStride()) * (tile.group * geometry.filters + firstFilter);
        [ForceUnroll] for (int first = 0; first < maxRows; first += passFragments) if (first < rowFragments) {
            [ForceUnroll] for (int j = 0; j < maxSums / maxRows; ++j) if (j < filterFragments) {
                const Sums offsets = Sums.loadShared<Order.RowMajor>(__getAddress(biases[filterInTile + j * matrixN]), 0);
                [unroll] for (int i = 0; i < passFragments; ++i) {
                    const Outputs results = Outputs(sums[(first + i) * filterFragments + j] + offsets);
                    const uint corner = scratch + i * matrixM * outputPitch + j * matrixN / 8 * stagedOctet;
                    results.storeShared<Order.RowMajor>(__getAddress(staged[corner]), outputPitch);
                }
            }
            GroupMemoryBarrierWithWaveSync();
            writePass<passFragments * matrixM>(outputs, geometry.filterStride(), int(geometry.filters - firstFilter),
                                               firstRow + first * fragmentStep, scratch);
            GroupMemoryBarrierWithWaveSync();
        }
    }
}
