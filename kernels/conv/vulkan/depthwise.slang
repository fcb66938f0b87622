// Depthwise convolution as a stencil. A thread keeps a run of outputs along one axis, for up to four channels,
// in registers, and loads each input of the run once for all its taps. The workgroup's weights lie in shared
// memory as [tap][channel]. Lanes cross the run: along channels if they are last, else along the width.
// Bound by its loads from the first-level cache.
import kernels.common.element;
import kernels.common.grid;

[vk::constant_id(0)] const int runTaps = 3;
[vk::constant_id(1)] const int runStride = 1;
[vk::constant_id(2)] const int runDilation = 1;
[vk::constant_id(3)] const int runLength = 8;
/// Neighbouring channels that a thread takes: 1, 2 or 4.
[vk::constant_id(4)] const int together = 1;
[vk::constant_id(5)] const int sharedWeights = 2048;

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
    if (T.perVector == 8) return float4(unpackHalves(loadAligned<4>((uint*)address)), 0, 0);
    return float4(loadAligned<8>((float2*)address), 0, 0);
}

void storeTogether<T : IElement>(T* address, float4 values) {
    if (together == 4) {
        storeFour(address, values);
    } else if (together == 1) {
        address[0] = T.narrow(values.x);
    } else if (T.perVector == 8) {
        storeAligned<4>((uint*)address, packHalves(values.x, values.y));
    } else {
        storeAligned<8>((float2*)address, values.xy);
    }
}

/// Adds the taps along the run, for one line of the input. `slot` is the first tap's place in `weights`.
[ForceInline]
void addLine<T : IElement>(T* line, Axis run, uint firstInput, uint slot, uint slotStep, inout float4 sums[runLength]) {
    float4 inputs[runInputs];
    [unroll] for (int i = 0; i < runInputs; ++i) {
        inputs[i] = 0;
        if (firstInput + i < run.size) inputs[i] = loadTogether(line + (firstInput + i) * run.inputStep);
    }
    [unroll] for (int tap = 0; tap < runTaps; ++tap) {
        float4 weight = 0;
        [ForceUnroll] for (int i = 0; i < 4; ++i) {
            if (i < together) weight[i] = weights[slot + tap * slotStep + i];
        }
        [unroll] for (int i = 0; i < runLength; ++i) sums[i] += inputs[i * runStride + tap * runDilation] * weight;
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
    const uint outAcross = runIndex % across.out;
    const uint firstOutput = runIndex / across.out % runs * runLength;
    const uint plane = runIndex / across.out / runs;
    const uint sample = plane / depth.out;
    if (thread / channels.lanes >= tileRuns || channel >= channels.count || sample >= batch) return;

    float4 sums[runLength];
    [unroll] for (int i = 0; i < runLength; ++i) sums[i] = 0;
    T* inputs = x + (int64_t(sample) * channels.inputsPerSample + channel / channels.multiplier * channels.inputStep);
    for (uint tapDepth = 0; tapDepth < depth.taps; ++tapDepth) {
        for (uint tapAcross = 0; tapAcross < across.taps; ++tapAcross) {
            const uint inDepth = depth.input(plane % depth.out, tapDepth), inAcross = across.input(outAcross, tapAcross);
            if (inDepth >= depth.size || inAcross >= across.size) continue;
            addLine(inputs + (inDepth * depth.inputStep + inAcross * across.inputStep), run, run.input(firstOutput, 0),
                    (tapDepth * depth.tapStep + tapAcross * across.tapStep) * tileChannels + inTile,
                    run.tapStep * tileChannels, sums);
        }
    }

    float4 offset = 0;
    if (bias != nullptr) offset = loadTogether(bias + channel);
    T* outputs = y + (int64_t(sample) * channels.outputsPerSample + channel * channels.outputStep +
                      plane % depth.out * depth.outputStep + outAcross * across.outputStep);
    [unroll] for (int i = 0; i < runLength; ++i) {
        if (firstOutput + i < run.out) storeTogether(outputs + (firstOutput + i) * run.outputStep, sums[i] + offset);
    }
}
