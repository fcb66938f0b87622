// Depthwise convolution and small groups on cooperative matrices: 16-bit elements with channels last, and f32 sums.
//
// A subgroup owns a slice of one fragment of filters, whose weights are a block-diagonal matrix over the `steps`
// fragments of channels that they read. A workgroup stages the inputs under a box of outputs for `slices` slices.
// The box's samples lie side by side in each staged line, so a fragment of inputs is neighbouring slots, and
// narrow images fill it too. It is read once, and serves all `rows` output rows under the filter. Weights stream
// from pack_groups.slang. Bound by memory, or with long filters by the matrix units.
import kernels.common.element;
import kernels.common.grid;
import kernels.conv.vulkan.fragment;

[vk::constant_id(3)] const int threads = 128;
[vk::constant_id(4)] const int slices = 2;
[vk::constant_id(5)] const int blockOctets = 4;
[vk::constant_id(6)] const int sharedVectors = 2048;
[vk::constant_id(7)] const int boxSamples = 1;
[vk::constant_id(8)] const int boxDepth = 1;
[vk::constant_id(9)] const int rows = 4;
[vk::constant_id(10)] const int boxWidth = 16;
/// Fragments of columns across the box.
[vk::constant_id(11)] const int tiles = 1;
[vk::constant_id(12)] const int stagedPlanes = 1;
[vk::constant_id(13)] const int filterHeight = 3;
[vk::constant_id(14)] const int strideHeight = 1;
[vk::constant_id(15)] const int dilationHeight = 1;
[vk::constant_id(16)] const int strideWidth = 1;
/// Slots past its own that a column reads.
[vk::constant_id(17)] const int reach = 2;
[vk::constant_id(18)] const int loadsInFlight = 8;

/// The limits to which Slang unrolls loops. shared_matrix.slang says why.
static const int maxRows = 8;
static const int maxTaps = 9;

static const int subgroups = threads / lanes;
static const int stagedRows = (rows - 1) * strideHeight + (filterHeight - 1) * dilationHeight + 1;
static const int sampleSlots = boxWidth + reach;
// A line is sorted by phase of the stride, so that neighbouring outputs read neighbouring slots.
static const int phaseSlots = tiles * matrixM + reach;
static const int lineSlots = phaseSlots * strideWidth;
// An odd pitch spreads eight slots over all banks.
static const int slotPitch = blockOctets | 1;
static const int linePitch = lineSlots * slotPitch;
static const int inputVectors = stagedPlanes * stagedRows * linePitch;
static const int outputVectors = matrixN / 8;
static const int outputPitch = outputVectors * stagedOctet | 1;

/// The inputs, then a fragment of outputs for each subgroup.
groupshared uint4 staged[sharedVectors];
groupshared float biases[slices * matrixN];

struct Axis {
    uint size, out, taps, stride, dilation, pad;
}

struct Problem {
    Axis depth, height, width;
    uint samples, channelOctets, filters, groupChannels, groupFilters;

    uint firstOctet(uint filter) { return filter / groupFilters * groupChannels / 8; }
}

/// `corner` is the box's first output: width, height, depth and sample.
void stageInputs(uint4* x, Problem problem, uint4 corner, uint firstOctet, uint thread) {
    // In the padding a coordinate wraps round, and so lies past the size.
    const uint3 first = corner.xyz * uint3(strideWidth, strideHeight, problem.depth.stride) -
                        uint3(problem.width.pad, problem.height.pad, problem.depth.pad);
    const uint4 size = uint4(problem.width.size, problem.height.size, problem.depth.size, problem.samples);
    const uint total = stagedPlanes * stagedRows * lineSlots * blockOctets;
    for (uint start = thread; start < total; start += loadsInFlight * threads) {
        uint4 bits[loadsInFlight];
        uint places[loadsInFlight];
        [unroll] for (int i = 0; i < loadsInFlight; ++i) {
            const uint index = start + i * threads;
            const uint octet = index % blockOctets;
            const uint slot = index / blockOctets % lineSlots;
            const uint line = index / blockOctets / lineSlots;
            const uint sample = slot / (sampleSlots * strideWidth);
            const uint4 at = uint4(first + uint3(slot % (sampleSlots * strideWidth), line % stagedRows, line / stagedRows),
                                   corner.w + sample);
            places[i] = line * linePitch + (slot % strideWidth * phaseSlots + slot / strideWidth) * slotPitch + octet;
            bits[i] = uint4(0);
            if (index < total && sample < boxSamples && all(at < size) && firstOctet + octet < problem.channelOctets) {
                const uint position = ((at.w * size.z + at.z) * size.y + at.y) * size.x + at.x;
                bits[i] = loadAligned<16>(x + (position * problem.channelOctets + firstOctet + octet));
            }
        }
        [unroll] for (int i = 0; i < loadsInFlight; ++i) {
            if (start + i * threads < total) storeShared(__getAddress(staged[places[i]]), bits[i]);
        }
    }
}

/// Adds one column of the filter, over one fragment of channels that starts at `top`.
[ForceInline]
void addColumn(inout Sums sums[maxRows], uint4* stream, uint top) {
    Weights weights[maxTaps];
    [ForceUnroll] for (int tap = 0; tap < maxTaps; ++tap) if (tap < filterHeight)
        weights[tap] = loadWeights(stream + tap * fragmentVectors);
    [unroll] for (int row = 0; row < stagedRows; ++row) {
        const Inputs inputs = Inputs.loadShared<Order.RowMajor>(__getAddress(staged[top + row * linePitch]), slotPitch);
        [ForceUnroll] for (int tap = 0; tap < maxTaps; ++tap) if (tap < filterHeight) {
            [ForceUnroll] for (int output = 0; output < maxRows; ++output) {
                if (output < rows && output * strideHeight + tap * dilationHeight == row)
                    sums[output] = linalg.coopMatMulAdd<float, false>(inputs, weights[tap], sums[output]);
            }
        }
    }
}

/// `first` is the output of the box's column 0 in this row, and `scratch` holds the columns from `firstColumn`.
void writeRow(uint4* y, Problem problem, uint4 first, uint firstColumn, uint firstFilter, uint scratch) {
    const uint4 size = uint4(problem.width.out, problem.height.out, problem.depth.out, problem.samples);
    [unroll] for (int start = 0; start < matrixM * outputVectors; start += lanes) {
        const uint index = start + WaveGetLaneIndex();
        const uint column = firstColumn + index / outputVectors;
        const uint octet = firstFilter / 8 + index % outputVectors;
        const uint4 at = first + uint4(column % sampleSlots, 0, 0, column / sampleSlots);
        if (index >= matrixM * outputVectors || column % sampleSlots >= boxWidth || column / sampleSlots >= boxSamples) continue;
        if (any(at >= size) || octet >= problem.filters / 8) continue;
        const uint position = ((at.w * size.z + at.z) * size.y + at.y) * size.x + at.x;
        const uint slot = scratch + index / outputVectors * outputPitch + index % outputVectors * stagedOctet;
        storeAligned<16>(y + (position * (problem.filters / 8) + octet),
                         roundOctet(loadShared(__getAddress(staged[slot])), loadShared(__getAddress(staged[slot + stagedOctet - 1]))));
    }
}

/// `bias` is null if there is none. `boxes` counts them along the width, height and depth.
[shader("compute")] [numthreads(threads, 1, 1)]
void main(uniform uint4* x, uniform uint4* packed, uniform Element* bias, uniform uint4* y, uniform Problem problem,
          uniform uint blocks, uniform uint3 boxes, uint3 workgroup : SV_GroupID, uint thread : SV_GroupIndex) {
    const uint box = uint(foldedWorkgroup(workgroup)) / blocks;
    const uint blockFilter = uint(foldedWorkgroup(workgroup)) % blocks * slices * matrixN;
    // Slang makes invalid SPIR-V of a vector of these specialization constants.
    const uint4 corner = uint4(box % boxes.x * boxWidth, box / boxes.x % boxes.y * rows, box / boxes.x / boxes.y % boxes.z * boxDepth,
                               box / boxes.x / boxes.y / boxes.z * boxSamples);
    if (corner.w >= problem.samples) return;

    for (uint i = thread; i < slices * matrixN; i += threads) {
        float value = 0;
        if (bias != nullptr && blockFilter + i < problem.filters) value = bias[blockFilter + i].widen();
        storeShared(__getAddress(biases[i]), value);
    }
    stageInputs(x, problem, corner, problem.firstOctet(blockFilter), thread);
    GroupMemoryBarrierWithGroupSync();

    const uint subgroup = WaveGetWaveIndex();
    const uint firstFilter = blockFilter + subgroup % slices * matrixN;
    // Every subgroup takes as many turns, since lavapipe loses the work of others when one ends early. One with no
    // slice or task of its own repeats the last, and writes nothing.
    const uint slice = min(firstFilter, problem.filters - 1) / matrixN;
    const uint window = problem.firstOctet(slice * matrixN) - problem.firstOctet(blockFilter);
    const uint scratch = inputVectors + subgroup * matrixM * outputPitch;
    const uint sliceVectors = problem.depth.taps * problem.width.taps * steps * filterHeight * fragmentVectors;

    [loop] for (uint turn = 0; turn < boxDepth * tiles; turn += subgroups / slices) {
        const uint task = turn + subgroup / slices;
        const uint plane = min(task / tiles, boxDepth - 1), firstColumn = task % tiles * matrixM;
        Sums sums[maxRows];
        [ForceUnroll] for (int row = 0; row < maxRows; ++row) if (row < rows)
            sums[row] = Sums.loadShared<Order.RowMajor>(__getAddress(biases[subgroup % slices * matrixN]), 0);

        uint4* stream = packed + slice * sliceVectors;
        [loop] for (uint tapDepth = 0; tapDepth < problem.depth.taps; ++tapDepth) {
            const uint line = (plane * problem.depth.stride + tapDepth * problem.depth.dilation) * stagedRows;
            [loop] for (uint tapWidth = 0; tapWidth < problem.width.taps; ++tapWidth) {
                const uint w = tapWidth * problem.width.dilation;
                const uint top = line * linePitch + (w % strideWidth * phaseSlots + w / strideWidth + firstColumn) * slotPitch + window;
                [loop] for (int step = 0; step < steps; ++step) {
                    addColumn(sums, stream, top + step * stepVectors);
                    stream = stream + filterHeight * fragmentVectors;
                }
            }
        }

        [ForceUnroll] for (int row = 0; row < maxRows; ++row) if (row < rows) {
            Outputs(sums[row]).storeShared<Order.RowMajor>(__getAddress(staged[scratch]), outputPitch);
            GroupMemoryBarrierWithWaveSync();
            if (task < boxDepth * tiles) writeRow(y, problem, corner + uint4(0, row, plane, 0), firstColumn, firstFilter, scratch);
            GroupMemoryBarrierWithWaveSync();
        }
    }
}
