// coopmat.slang for filters that are 3 wide, and 1 or 3 high in the halo. See matrix_tile.slang.
//
// The rows are dealt to the fragments in turn, so that one fragment's inputs at a tap are the next one's at the tap
// before. Each load from shared memory then serves three taps. That lets a subgroup be tall and narrow, and so load
// few weights, a step ahead. Bound by the matrix units.
import kernels.conv.vulkan.matrix_tile;

static const int maxRows = 8;
static const int width = 3;
/// `filterFragments` and `steps` have these values.
static const int columns = 2;
static const int lineSteps = 2;
static const int lines = haloAxes > 1 ? 3 : 1;

// Across the turns of a loop, NVIDIA's driver copies the weights from register to register, and takes a tenth longer.
// lavapipe would take a minute to compile the lines unrolled.
#if MATRIX_SIZE == 16
#define OVER_LINES ForceUnroll
#else
#define OVER_LINES loop
#endif

/// Of a fragment of weights, from the start of its line. A step past the line's last is the next line's first.
int weightOffset(int step, int slot) {
    return (step / lineSteps * width + slot / columns) * tapVectors + (step % lineSteps * columns + slot % columns) * fragmentVectors;
}

[shader("compute")] [numthreads(threads, 1, 1)]
void main(uniform uint4* x, uniform uint4* packed, uniform Element* bias, uniform Element* y, uniform Split split,
          uniform Geometry geometry, uniform Halo halo, uint3 workgroup : SV_GroupID, uint thread : SV_GroupIndex) {
    let found = MatrixTile.of(geometry, split, halo, workgroup, thread);
    if (!found.hasValue) return;
    const MatrixTile tile = found.value;
    uint4* stream = packed + tile.firstWeights;
    WeightsAhead ahead[width * columns];
    [ForceUnroll] for (int slot = 0; slot < width * columns; ++slot) ahead[slot] = WeightsAhead.load(stream + weightOffset(0, slot));
    Sums sums[maxSums];
    [ForceUnroll] for (int i = 0; i < maxSums; ++i) if (i < rowFragments * filterFragments) sums[i] = Sums(0.0f);

    tile.describe(halo, bias);
    uint4 gathered[loads];
    tile.gather(x, tile.stages.x, gathered);
    for (uint stage = tile.stages.x; stage < tile.stages.y; ++stage) {
        tile.stage(gathered);
        uint start = tile.firstRow;
        [OVER_LINES] for (int line = 0; line < 3; ++line) if (line < lines) {
            [ForceUnroll] for (int step = 0; step < lineSteps; ++step) {
                Weights weights[width * columns];
                [ForceUnroll] for (int slot = 0; slot < width * columns; ++slot) {
                    weights[slot] = ahead[slot].use(stream + weightOffset(step, slot));
                    // The last line reads one past the subgroup's weights, which the plan leaves room for.
                    ahead[slot] = WeightsAhead.load(stream + weightOffset(step + 1, slot));
                }
                // The next stage loads into registers while the rest of this one is multiplied.
                if (step == 0 && line == lines / 2) tile.gather(x, stage + 1, gathered);
                [ForceUnroll] for (int shift = 0; shift < maxRows + width - 1; ++shift) if (shift < rowFragments + width - 1) {
                    const Inputs inputs = loadInputs(slotOf(start + shift), step);
                    [ForceUnroll] for (int tap = width - 1; tap >= 0; --tap) if (shift >= tap && shift - tap < maxRows) {
                        const int row = shift - tap;
                        [ForceUnroll] for (int j = 0; j < columns; ++j) if (row < rowFragments) {
                            sums[row * columns + j] =
                                linalg.coopMatMulAdd<float, false>(inputs, weights[tap * columns + j], sums[row * columns + j]);
                        }
                    }
                }
            }
            stream = stream + width * tapVectors;
            start += halo.rowsPerLine + width - 1;
        }
        GroupMemoryBarrierWithGroupSync();
    }
    tile.store<maxRows, 1>(sums, y, split);
}
