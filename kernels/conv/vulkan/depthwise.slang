// Depthwise convolution as a stencil. A thread keeps a patch of outputs, a few lines of a run each, for up to
// four channels in registers, and loads each input of the patch once for all its taps. The workgroup's weights
// lie in shared memory as [tap][channel]. Lanes cross the run: along channels if they are last, else along the
// width. Bound by instruction issue.
import kernels.common.element;
import kernels.common.grid;

[vk::constant_id(0)] const int runTaps = 3;
[vk::constant_id(1)] const int runStride = 1;
[vk::constant_id(2)] const int runDilation = 1;
[vk::constant_id(3)] const int runLength = 8;
/// Neighbouring channels that a thread takes: 1, 2 or 4.
[vk::constant_id(4)] const int together = 1;
[vk::constant_id(5)] const int sharedWeights = 2048;
[vk::constant_id(6)] const int lines = 1;
/// Taps across the lines that share their loads: all of them, at stride and dilation 1, if there are several lines.
[vk::constant_id(7)] const int lineTaps = 1;

static const int threads = 128;
static const int runInputs = (runLength - 1) * runStride + (runTaps - 1) * runDilation + 1;

groupshared float weights[sharedWeights];

struct Axis {
    uint size, out, taps, stride, dilation, pad;
    /// Elements between neighbours in x, y and w.
    uint inputStep, outputStep, tapStep;

    /// In the padding it wraps round, and so lies past `size`.
    uint input(uint output, uint tap) { return output * stride - pad + tap * dilation; }
}

struct Channels {
    uint count;       ///< Of y.
    uint multiplier;  ///< Channels of y for each of x.
    uint lanes;       ///< Threads across the workgroup's channels.
    uint inputStep, outputStep;
    uint inputsPerSample, outputsPerSample;
}

float4 loadTogether<T : IElement>(T* address) {
    if (together == 4) return loadFour(address);
    if (together == 1) return float4(address[0].widen(), 0, 0, 0);
    uint4 bits = 0;
    if (T.perVector == 8) {
        bits.x = loadAligned<4>((uint*)address);
    } else {
        bits.xy = loadAligned<8>((uint2*)address);
    }
    return float4(T.unpack(bits, 0), T.unpack(bits, 1), 0, 0);
}

void storeTogether<T : IElement>(T* address, float4 values) {
    if (together == 4) {
        storeFour(address, values);
    } else if (together == 1) {
        address[0] = T.narrow(values.x);
    } else if (T.perVector == 8) {
        storeAligned<4>((uint*)address, T.pack({ values.x, values.y, 0, 0, 0, 0, 0, 0 }).x);
    } else {
        storeAligned<8>((uint2*)address, T.pack({ values.x, values.y, 0, 0, 0, 0, 0, 0 }).xy);
    }
}

/// Adds one line of the input to every line of the patch that reads it. `slot` is the first tap's place in
/// `weights`, and `slotSteps` lead to the next tap across and along the run.
[ForceInline]
void addLine<T : IElement>(T* start, int line, Axis run, uint firstInput, uint slot, uint2 slotSteps,
                           inout float4 sums[lines * runLength]) {
    float4 inputs[runInputs];
    [unroll] for (int i = 0; i < runInputs; ++i) {
        const bool inside = firstInput + i < run.size;
        inputs[i] = select(inside, loadTogether(start + select(inside, (firstInput + i) * run.inputStep, 0)), float4(0));
    }
    [unroll] for (int tap = 0; tap < lineTaps * runTaps; ++tap) {
        const int target = line - tap / runTaps;
        if (target < 0 || target >= lines) continue;
        float4 weight = 0;
        [ForceUnroll] for (int i = 0; i < 4; ++i) {
            if (i < together) weight[i] = weights[slot + tap / runTaps * slotSteps.x + tap % runTaps * slotSteps.y + i];
        }
        [unroll] for (int i = 0; i < runLength; ++i)
            sums[target * runLength + i] += inputs[i * runStride + tap % runTaps * runDilation] * weight;
    }
}

/// `bias` is null if there is none.
[shader("compute")] [numthreads(threads, 1, 1)]
void main<T : IElement>(uniform T* x, uniform T* w, uniform T* bias, uniform T* y, uniform Axis depth, uniform Axis across,
                        uniform Axis run, uniform Channels channels, uniform uint batch, uint3 workgroup : SV_GroupID,
                        uint thread : SV_GroupIndex) {
    const uint index = uint(foldedWorkgroup(workgroup));
    const uint tileChannels = channels.lanes * together;
    const uint channelTiles = (channels.count + tileChannels - 1) / tileChannels;
    const uint firstChannel = index % channelTiles * tileChannels;
    const uint taps = depth.taps * across.taps * runTaps;
    for (uint i = thread; i < min(tileChannels, channels.count - firstChannel) * taps; i += threads)
        weights[i % taps * tileChannels + i / taps] = w[firstChannel * taps + i].widen();
    GroupMemoryBarrierWithGroupSync();

    const uint inTile = thread % channels.lanes * together;
    const uint channel = firstChannel + inTile;
    const uint tileRuns = threads / channels.lanes;
    const uint runs = (run.out + runLength - 1) / runLength;
    const uint runIndex = index / channelTiles * tileRuns + thread / channels.lanes;
    const uint patchesAcross = (across.out + lines - 1) / lines;
    const uint firstLine = runIndex % patchesAcross * lines;
    const uint firstOutput = runIndex / patchesAcross % runs * runLength;
    const uint plane = runIndex / patchesAcross / runs;
    const uint sample = plane / depth.out;
    if (thread / channels.lanes >= tileRuns || channel >= channels.count || sample >= batch) return;

    float4 sums[lines * runLength];
    [unroll] for (int i = 0; i < lines * runLength; ++i) sums[i] = 0;
    T* inputs = x + (int64_t(sample) * channels.inputsPerSample + channel / channels.multiplier * channels.inputStep);
    for (uint tapDepth = 0; tapDepth < depth.taps; ++tapDepth) {
        const uint inDepth = depth.input(plane % depth.out, tapDepth);
        if (inDepth >= depth.size) continue;
        for (uint tapAcross = 0; tapAcross < across.taps; tapAcross += lineTaps) {
            const uint slot = (tapDepth * depth.tapStep + tapAcross * across.tapStep) * tileChannels + inTile;
            [unroll] for (int line = 0; line < lines + lineTaps - 1; ++line) {
                const uint inAcross = across.input(firstLine, tapAcross) + line;
                if (inAcross >= across.size) continue;
                addLine(inputs + (inDepth * depth.inputStep + inAcross * across.inputStep), line, run,
                        run.input(firstOutput, 0), slot, uint2(across.tapStep, run.tapStep) * tileChannels, sums);
            }
        }
    }

    float4 offset = 0;
    if (bias != nullptr) offset = loadTogether(bias + channel);
    T* outputs = y + (int64_t(sample) * channels.outputsPerSample + channel * channels.outputStep +
                      plane % depth.out * depth.outputStep + firstLine * across.outputStep);
    [unroll] for (int i = 0; i < lines * runLength; ++i) {
        const uint line = i / runLength, output = firstOutput + i % runLength;
        if (firstLine + line < across.out && output < run.out)
            storeTogether(outputs + (line * across.outputStep + output * run.outputStep), sums[i] + offset);
    }
}
