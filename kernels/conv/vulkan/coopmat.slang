// Implicit GEMM on cooperative matrices: 16-bit factors, f32 sums.
//
// A subgroup holds rowFragments x filterFragments sums in registers. A stage gathers `steps` fragments of the
// reduction for the tile's rows, and for the halo after them, into padded shared memory; each tap of the halo
// is then the same tile read from a later row. Weights never enter shared memory: they stream from
// pack_fragments.slang into registers (one tap ahead, if in lane order), so the taps need no barrier. Outputs
// leave through shared memory, 16 bytes a lane. Bound by the matrix units with a halo, and by the gather
// without.
import kernels.common.element;
import kernels.common.grid;
import kernels.conv.vulkan.fragment;
import kernels.conv.vulkan.gather;

[vk::constant_id(4)] const int rowFragments = 4;
[vk::constant_id(5)] const int rowSubgroups = 4;
[vk::constant_id(6)] const int filterSubgroups = 1;
[vk::constant_id(7)] const int threads = 128;
/// Vectors that a thread gathers in a stage.
[vk::constant_id(8)] const int loads = 12;
[vk::constant_id(9)] const int sharedVectors = 1920;
/// Whether an output row is contiguous and aligned to 16 bytes.
[vk::constant_id(10)] const int vectorOutput = 1;
[vk::constant_id(11)] const int splits = 0;
/// The halo serves the taps of the width, then those of the height too.
[vk::constant_id(12)] const int haloAxes = 0;

// Loops over fragments run to these, so that Slang can unroll them. Left to NVIDIA's driver, some bf16 tiles take
// several times as long. Arrays have these sizes too, since lavapipe crashes on an index out of range in dead code.
static const int maxFragments = 4;
static const int maxSteps = 2;

static const int subgroupRows = rowFragments * matrixM;
static const int subgroupFilters = filterFragments * matrixN;
static const int tileRows = rowSubgroups * subgroupRows;
static const int tileFilters = filterSubgroups * subgroupFilters;
static const int stageVectors = steps * stepVectors;
static const int rowsPerLoad = threads / stageVectors;
static const int stagedRows = loads * rowsPerLoad;
// An odd pitch spreads eight rows over all banks.
static const int stagePitch = stageVectors | 1;
static const int outputVectors = subgroupFilters / 8;
static const int outputPitch = outputVectors * stagedOctet | 1;
static const int passFragments = 2 / stagedOctet;
static const int passRows = passFragments * matrixM;

groupshared uint4 staged[sharedVectors];
groupshared Source sources[stagedRows];
groupshared int64_t targets[tileRows];
groupshared float biases[tileFilters];

/// The taps that are served from shared memory, and how many rows lie between them.
struct Halo {
    uint taps;
    uint width;
    uint rowsPerTap;
    uint rowsPerLine;  ///< From the last tap of a filter row to the first of the next.
    uint rows;
}

void describeTile(Geometry geometry, Halo halo, Tile tile, Element* bias, uint thread) {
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
}

[ForceInline]
void gatherStage(Geometry geometry, uint4* x, uint stage, uint thread, out uint4 gathered[loads]) {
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

/// Copies a subgroup's pass of outputs from shared memory. `y` is at the first of the `filters` that remain.
void writePass(Element* y, uint filterStride, int filters, uint firstRow, uint scratch) {
    [loop] for (int first = 0; first < passRows * outputVectors; first += lanes) {
        // Lanes run along whichever axis is contiguous in y.
        const uint slot = first + WaveGetLaneIndex();
        const uint row = vectorOutput != 0 ? slot / outputVectors : slot % passRows;
        const int vector = vectorOutput != 0 ? slot % outputVectors : slot / passRows;
        if (slot >= passRows * outputVectors) continue;
        const int64_t target = loadShared(__getAddress(targets[firstRow + row]));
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

[shader("compute")] [numthreads(threads, 1, 1)]
void main(uniform uint4* x, uniform uint4* packed, uniform Element* bias, uniform Element* y, uniform Split split,
          uniform Geometry given, uniform Halo halo, uint3 workgroup : SV_GroupID, uint thread : SV_GroupIndex) {
    // Known taps save two divisions a stage.
    Geometry geometry = given;
    if (haloAxes > 0) geometry.width.taps = 1;
    if (haloAxes > 1) geometry.height.taps = 1;
    Share share = { uint(foldedWorkgroup(workgroup)), 0, 1 };
    if (splits != 0) share = split.share(share.tile);
    let found = geometry.tile(share.tile, tileRows, tileFilters);
    if (!found.hasValue) return;
    const Tile tile = found.value;
    const uint subgroup = WaveGetWaveIndex();
    const uint firstRow = subgroup % rowSubgroups * subgroupRows;
    const uint filterInTile = subgroup / rowSubgroups * subgroupFilters;
    const uint firstFilter = tile.firstFilter + filterInTile;

    const uint stages = (geometry.columns() + stageVectors - 1) / stageVectors;
    const uint blocks = (geometry.filters + tileFilters - 1) / tileFilters * filterSubgroups;
    const uint tapVectors = steps * filterFragments * fragmentVectors;
    const uint2 needed = (geometry.columnsInside(tile.firstRow, tileRows) + uint2(0, stageVectors - 1)) / stageVectors;
    const uint2 own = needed.x + share.of(needed.y - needed.x);
    const uint begin = own.x, end = own.y;
    const uint block = tile.group * blocks + firstFilter / subgroupFilters;
    uint4* stream = packed + (block * stages + begin) * halo.taps * tapVectors;
    WeightsAhead ahead[maxSteps * maxFragments];
    [ForceUnroll] for (int i = 0; i < maxSteps * maxFragments; ++i)
        if (i < steps * filterFragments) ahead[i] = WeightsAhead.load(stream + i * fragmentVectors);
    Sums sums[maxFragments * maxFragments];
    [ForceUnroll] for (int i = 0; i < maxFragments * maxFragments; ++i)
        if (i < rowFragments * filterFragments) sums[i] = Sums(0.0f);

    describeTile(geometry, halo, tile, bias, thread);
    GroupMemoryBarrierWithGroupSync();

    uint4 gathered[loads];
    gatherStage(geometry, x, begin, thread, gathered);
    for (uint stage = begin; stage < end; ++stage) {
        [unroll] for (int i = 0; i < loads; ++i) {
            const uint slot = (i * rowsPerLoad + thread / stageVectors) * stagePitch + thread % stageVectors;
            storeShared(__getAddress(staged[slot]), gathered[i]);
        }
        GroupMemoryBarrierWithGroupSync();
        // The next stage loads into registers while this one is multiplied.
        gatherStage(geometry, x, stage + 1, thread, gathered);

        uint start = firstRow * stagePitch;
        uint across = 0;
        [loop] for (uint tap = 0; tap < halo.taps; ++tap) {
            [ForceUnroll] for (int step = 0; step < maxSteps; ++step) if (step < steps) {
                Inputs inputs[maxFragments];
                [ForceUnroll] for (int i = 0; i < maxFragments; ++i) if (i < rowFragments) {
                    inputs[i] = Inputs.loadShared<Order.RowMajor>(
                        __getAddress(staged[start + i * matrixM * stagePitch + step * stepVectors]), stagePitch);
                }
                [ForceUnroll] for (int j = 0; j < maxFragments; ++j) if (j < filterFragments) {
                    const int slot = step * filterFragments + j;
                    const Weights weights = ahead[slot].use(stream + slot * fragmentVectors);
                    [ForceUnroll] for (int i = 0; i < maxFragments; ++i) if (i < rowFragments) {
                        sums[i * filterFragments + j] =
                            linalg.coopMatMulAdd<float, false>(inputs[i], weights, sums[i * filterFragments + j]);
                    }
                    // The last tap reads one past the subgroup's weights, which the plan leaves room for.
                    ahead[slot] = WeightsAhead.load(stream + (tapVectors + slot * fragmentVectors));
                }
            }
            stream = stream + tapVectors;
            across = across + 1 == halo.width ? 0 : across + 1;
            start += (across == 0 ? halo.rowsPerLine : halo.rowsPerTap) * stagePitch;
        }
        GroupMemoryBarrierWithGroupSync();
    }

    if (share.parts > 1) {
        [ForceUnroll] for (int i = 0; i < maxFragments * maxFragments; ++i) if (i < rowFragments * filterFragments) {
            float* partial = split.at(share.part, tile.group, tile.firstRow + firstRow + i / filterFragments * matrixM,
                                      firstFilter + i % filterFragments * matrixN);
            sums[i].Store<Order.RowMajor>(partial, 0, split.rowPitch);
        }
        return;
    }

    const uint scratch = subgroup * passRows * outputPitch;
    Element* outputs = y + int64_t(geometry.filterStride()) * (tile.group * geometry.filters + firstFilter);
    [ForceUnroll] for (int pass = 0; pass < maxFragments / passFragments; ++pass) if (pass < rowFragments / passFragments) {
        [ForceUnroll] for (int j = 0; j < maxFragments; ++j) if (j < filterFragments) {
            const Sums offsets = Sums.loadShared<Order.RowMajor>(__getAddress(biases[filterInTile + j * matrixN]), 0);
            [unroll] for (int i = 0; i < passFragments; ++i) {
                const Outputs results = Outputs(sums[(pass * passFragments + i) * filterFragments + j] + offsets);
                const uint corner = scratch + i * matrixM * outputPitch + j * matrixN / 8 * stagedOctet;
                results.storeShared<Order.RowMajor>(__getAddress(staged[corner]), outputPitch);
            }
        }
        GroupMemoryBarrierWithWaveSync();
        writePass(outputs, geometry.filterStride(), int(geometry.filters - firstFilter), firstRow + pass * passRows, scratch);
        GroupMemoryBarrierWithWaveSync();
    }
}
