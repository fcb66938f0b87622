// Sums the outer products of a workgroup's samples in f32, through shared memory, and adds them to the gradients.
//
// OpCooperativeVectorOuterProductAccumulateNV would do this in f16, but NVIDIA's driver (580) gets it wrong in
// some networks, and which ones changes with the code around it.
module outer_products;

import kernels.mlp.matrix.vectors;

/// Each thread's vector in runs of four units. The odd pitch spreads the threads over the banks.
static const int pitch = paddedWidth / 4 + 1;
groupshared uint2 stagedDeltas[threads * pitch];
groupshared uint2 stagedValues[threads * pitch];

/// Eight of a thread's deltas, from `unit` on.
public void stageDeltas(uint thread, int unit, uint4 bits) {
    stagedDeltas[thread * pitch + unit / 4] = bits.xy;
    stagedDeltas[thread * pitch + unit / 4 + 1] = bits.zw;
}

public void stageValues(uint thread, int unit, uint4 bits) {
    stagedValues[thread * pitch + unit / 4] = bits.xy;
    stagedValues[thread * pitch + unit / 4 + 1] = bits.zw;
}

float4 widened(uint2 bits) {
    return float4(float2(bit_cast<half2>(bits.x)), float2(bit_cast<half2>(bits.y)));
}

public struct Gradients {
    float* dw;
    float* db;
    public float* loss;
    public float lossScale;

    /// Adds what is staged to a window of a layer, from `first` = (output, input) on. A thread takes 4 x 4 weights
    /// at a time. The whole workgroup calls this, and may stage again after it.
    public void add(uint thread, int layer, int2 first, int2 size) {
        const Sizes sizes = units();
        const int2 runs = (min(size, int2(sizes.at(layer + 1), sizes.at(layer)) - first) + 3) / 4;
        GroupMemoryBarrierWithGroupSync();
        [loop] for (int tile = thread; tile < runs.x * runs.y; tile += threads) {
            const int2 run = int2(tile / runs.y, tile % runs.y);
            float4 sums[4] = {};
            float4 deltaSums = 0;
            [loop] for (int block = 0; block < threads; block += 4) {
                [ForceUnroll] for (int offset = 0; offset < 4; ++offset) {
                    const float4 deltas = widened(stagedDeltas[(block + offset) * pitch + run.x]);
                    const float4 values = widened(stagedValues[(block + offset) * pitch + run.y]);
                    [ForceUnroll] for (int i = 0; i < 4; ++i) sums[i] += deltas[i] * values;
                    deltaSums += deltas;
                }
            }
            const int2 corner = first + 4 * run;
            [ForceUnroll] for (int i = 0; i < 4; ++i) addRow(layer, corner.x + i, corner.y, sums[i], deltaSums[i]);
        }
        GroupMemoryBarrierWithGroupSync();
    }

    void addRow(int layer, int output, int input, float4 sums, float deltaSum) {
        const Sizes sizes = units();
        [ForceUnroll] for (int i = 0; i < 4; ++i) {
            if (sizes.contains(layer, output, input + i))
                InterlockedAdd(dw[sizes.weight(layer, output, input + i, isColumnMajor != 0)], 2 * lossScale * sums[i]);
        }
        if (hasBias != 0 && input == 0 && output < sizes.at(layer + 1))
            InterlockedAdd(db[sizes.firstBias(layer) + output], 2 * lossScale * deltaSum);
    }
}
