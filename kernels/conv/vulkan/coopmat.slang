// Implicit GEMM on cooperative matrices, a tap at a time: 16-bit factors, f32 sums. See matrix_tile.slang.
// Weights load one tap ahead, if in lane order. Bound by the matrix units with a halo, and by the gather without.
import kernels.conv.vulkan.matrix_tile;

static const int maxFragments = 4;
static const int maxSteps = 2;

[shader("compute")] [numthreads(threads, 1, 1)]
void main(uniform uint4* x, uniform uint4* packed, uniform Element* bias, uniform Element* y, uniform Split split,
          uniform Geometry geometry, uniform Halo halo, uint3 workgroup : SV_GroupID, uint thread : SV_GroupIndex) {
    let found = MatrixTile.of(geometry, split, halo, workgroup, thread);
    if (!found.hasValue) return;
    const MatrixTile tile = found.value;
    uint4* stream = packed + tile.firstWeights;
    WeightsAhead ahead[maxSteps * maxFragments];
    [ForceUnroll] for (int i = 0; i < maxSteps * maxFragments; ++i)
        if (i < steps * filterFragments) ahead[i] = WeightsAhead.load(stream + i * fragmentVectors);
    Sums sums[maxSums];
    [ForceUnroll] for (int i = 0; i < maxSums; ++i) if (i < rowFragments * filterFragments) sums[i] = Sums(0.0f);

    tile.describe(halo, bias);
    uint4 gathered[loads];
    tile.gather(x, tile.stages.x, gathered);
    for (uint stage = tile.stages.x; stage < tile.stages.y; ++stage) {
        tile.stage(gathered);
        // The next stage loads into registers while this one is multiplied.
        tile.gather(x, stage + 1, gathered);

        uint start = tile.firstRow * stagePitch;
        uint across = 0;
        [loop] for (uint tap = 0; tap < halo.taps; ++tap) {
            [ForceUnroll] for (int step = 0; step < maxSteps; ++step) if (step < steps) {
                Inputs inputs[maxFragments];
                [ForceUnroll] for (int i = 0; i < maxFragments; ++i) if (i < rowFragments)
                    inputs[i] = loadInputs(start + i * matrixM * stagePitch, step);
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
    tile.store<maxFragments, 2 / stagedOctet>(sums, y, split);
}
