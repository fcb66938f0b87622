// A matrix product on the FMA units. A workgroup makes side x side outputs, and a thread keeps runs of
// 4 x 4 of them in registers, 64 apart. Shared memory holds a step of 16 terms as floats, with a row for each term;
// the next step is fetched into registers while this one is multiplied. The FMA rate bounds it.
import kernels.matmul.vulkan.problem;

[vk::constant_id(0)] const int runs = 1;

static const int threads = 256;
static const int side = 64 * runs;
static const int stepTerms = 16;
static const int pitch = side + 4;

/// a's terms, then b's.
groupshared float staged[2 * stepTerms * pitch];

/// The line and the term of a thread's four neighbours in memory, within each 64 lines of a step.
int2 placeOf(bool isKMajor, uint thread) {
    return isKMajor ? int2(thread / 4, thread % 4 * 4) : int2(thread % 16 * 4, thread / 16);
}

[ForceInline]
float4 fetch<T : IElement>(Factor<T> factor, int line, int term, uint thread) {
    const int2 at = int2(line, term) + placeOf(factor.isKMajor, thread);
    const int count = factor.run(at.x, at.y);
    T* from = factor.at(at.x, at.y);
    if (count > 0 && factor.pitch() % 4 == 0) return loadFour(from);
    float4 values = 0;
    [ForceUnroll] for (int i = 0; i < 4; ++i) {
        if (i < count) values[i] = from[i].widen();
    }
    return values;
}

[ForceInline]
void stage(int start, bool isKMajor, uint thread, float4 values) {
    const int2 at = placeOf(isKMajor, thread);
    [ForceUnroll] for (int i = 0; i < 4; ++i) staged[start + at.y * pitch + at.x + i * (isKMajor ? pitch : 1)] = values[i];
}

[ForceInline]
float4 stagedFour(int first) {
    return float4(staged[first], staged[first + 1], staged[first + 2], staged[first + 3]);
}

[shader("compute")] [numthreads(threads, 1, 1)]
void main<T : IElement>(uniform Problem<T> problem, uint3 workgroup : SV_GroupID, uint thread : SV_GroupIndex) {
    const Tile tile = problem.tile(foldedWorkgroup(workgroup), side, side, stepTerms);
    if (tile.matrix >= problem.batch) return;
    const Factor<T> a = problem.left(tile.matrix), b = problem.right(tile.matrix);

    float4 sums[4 * runs * runs];
    [unroll] for (int i = 0; i < 4 * runs * runs; ++i) sums[i] = 0;
    float4 nextA[runs], nextB[runs];
    [unroll] for (int run = 0; run < runs; ++run) nextA[run] = nextB[run] = 0;
    [loop] for (int step = 0; step <= tile.steps; ++step) {
        if (step < tile.steps) {
            [unroll] for (int run = 0; run < runs; ++run) {
                nextA[run] = fetch(a, tile.firstRow + 64 * run, step * stepTerms, thread);
                nextB[run] = fetch(b, tile.firstColumn + 64 * run, step * stepTerms, thread);
            }
        }
        if (step > 0) {
            for (int term = 0; term < stepTerms; ++term) {
                [unroll] for (int i = 0; i < runs * runs; ++i) {
                    const float4 rows = stagedFour(term * pitch + i / runs * 64 + thread / 16 * 4);
                    const float4 columns = stagedFour((stepTerms + term) * pitch + i % runs * 64 + thread % 16 * 4);
                    [ForceUnroll] for (int row = 0; row < 4; ++row) sums[4 * i + row] += rows[row] * columns;
                }
            }
        }
        if (step == tile.steps) break;
        GroupMemoryBarrierWithGroupSync();
        [unroll] for (int run = 0; run < runs; ++run) {
            stage(64 * run, a.isKMajor, thread, nextA[run]);
            stage(stepTerms * pitch + 64 * run, b.isKMajor, thread, nextB[run]);
        }
        GroupMemoryBarrierWithGroupSync();
    }

    // From a copy, since a loop cannot index registers, and unrolled activations would take seconds to compile.
    float outputs[16 * runs * runs];
    [unroll] for (int i = 0; i < 16 * runs * runs; ++i) outputs[i] = sums[i / 4][i % 4];
    [loop] for (int i = 0; i < 16 * runs * runs; ++i) {
        problem.store(tile, i / 16 / runs * 64 + thread / 16 * 4 + i / 4 % 4, i / 16 % runs * 64 + thread % 16 * 4 + i % 4,
                      outputs[i]);
    }
}
