// A matrix product on cooperative matrices: 16-bit factors, f32 sums.
//
// Four subgroups make a square tile, and each keeps fragments x fragments sums in registers. Shared
// memory holds a step of each factor as it lies in memory, so a transposed factor differs only in the
// layout of its loads. The next step is fetched into registers while this one is multiplied. Sums leave through
// shared memory, a row of fragments at a time. Shared memory bounds it.
import kernels.common.shared_matrix;
import kernels.matmul.vulkan.problem;

[vk::constant_id(0)] const int lanes = 32;
[vk::constant_id(1)] const int fragments = 4;
[vk::constant_id(2)] const int threads = 128;
/// Vectors of each factor that a thread fetches in a step.
[vk::constant_id(3)] const int loads = 4;
[vk::constant_id(4)] const int factorVectors = 640;
/// They repeat the problem's, so that the choice of a load costs nothing.
[vk::constant_id(5)] const int aIsKMajor = 1;
[vk::constant_id(6)] const int bIsKMajor = 1;
[vk::constant_id(7)] const int stepTerms = 32;

// Slang takes no specialization constant in a matrix type, so each shape is a build of its own.
static const int size = MATRIX_SIZE;
typealias Left = linalg.CoopMat<FACTOR, MemoryScope.Subgroup, size, MATRIX_TERMS, Use.MatrixA>;
typealias Right = linalg.CoopMat<FACTOR, MemoryScope.Subgroup, MATRIX_TERMS, size, Use.MatrixB>;
typealias Sums = linalg.CoopMat<float, MemoryScope.Subgroup, size, size, Use.MatrixAccumulator>;

/// The limits to which Slang unrolls loops. shared_matrix.slang says why.
static const int maxFragments = 4;
static const int maxStepTerms = 32;

static const int subgroupSide = fragments * size;
static const int side = 2 * subgroupSide;

groupshared uint4 staged[2 * factorVectors];
groupshared float outputs[4 * size * subgroupSide];

/// In vectors. An odd pitch spreads eight rows over all banks.
int pitchOf(bool isKMajor) {
    return (isKMajor ? stepTerms : side) / 8 + 1;
}

int stagedAt(bool isKMajor, int line, int term) {
    return isKMajor ? line * pitchOf(true) + term / 8 : term * pitchOf(false) + line / 8;
}

/// The line and the term at which a step's vector starts.
int2 placeOf(bool isKMajor, int vector) {
    return isKMajor ? int2(vector / (stepTerms / 8), vector % (stepTerms / 8) * 8) : int2(vector % (side / 8) * 8, vector / (side / 8));
}

[ForceInline]
uint4 fetch<T : IElement>(Factor<T> factor, int line, int term, int vector) {
    const int2 at = int2(line, term) + placeOf(factor.isKMajor, vector);
    const int count = factor.run(at.x, at.y);
    T* from = factor.at(at.x, at.y);
    uint4 bits = 0;
    if (factor.pitch() % 8 == 0) {
        if (count > 0) bits = loadBits(from);
    } else {
        [ForceUnroll] for (int i = 0; i < 8; ++i) {
            if (i < count) insertElement(bits, i, from + i);
        }
    }
    return bits;
}

/// A thread's vectors of the step that starts at `term`, with zeros past the last term.
[ForceInline]
void fetchStep<T : IElement>(Factor<T> factor, int line, int term, uint thread, out uint4 vectors[loads]) {
    [unroll] for (int i = 0; i < loads; ++i) vectors[i] = fetch(factor, line, term, i * threads + thread);
}

[ForceInline]
void stageStep(int start, bool isKMajor, uint thread, uint4 vectors[loads]) {
    [unroll] for (int i = 0; i < loads; ++i) {
        const int2 at = placeOf(isKMajor, i * threads + thread);
        storeShared(__getAddress(staged[start + stagedAt(isKMajor, at.x, at.y)]), vectors[i]);
    }
}

[ForceInline]
Left loadRows(int row, int term) {
    let first = __getAddress(staged[stagedAt(aIsKMajor != 0, row, term)]);
    if (aIsKMajor != 0) return Left.loadShared<Order.RowMajor>(first, pitchOf(true));
    return Left.loadShared<Order.ColumnMajor>(first, pitchOf(false));
}

[ForceInline]
Right loadColumns(int column, int term) {
    let first = __getAddress(staged[factorVectors + stagedAt(bIsKMajor != 0, column, term)]);
    if (bIsKMajor != 0) return Right.loadShared<Order.ColumnMajor>(first, pitchOf(true));
    return Right.loadShared<Order.RowMajor>(first, pitchOf(false));
}

[ForceInline]
void multiplyStep(int firstRow, int firstColumn, inout Sums sums[maxFragments * maxFragments]) {
    [ForceUnroll] for (int term = 0; term < maxStepTerms; term += MATRIX_TERMS) if (term < stepTerms) {
        Left rows[maxFragments];
        [ForceUnroll] for (int i = 0; i < maxFragments; ++i) if (i < fragments) rows[i] = loadRows(firstRow + i * size, term);
        [ForceUnroll] for (int j = 0; j < maxFragments; ++j) if (j < fragments) {
            const Right columns = loadColumns(firstColumn + j * size, term);
            [ForceUnroll] for (int i = 0; i < maxFragments; ++i) if (i < fragments)
                sums[i * maxFragments + j] = linalg.coopMatMulAdd<float, false>(rows[i], columns, sums[i * maxFragments + j]);
        }
    }
}

[shader("compute")] [numthreads(threads, 1, 1)]
void main<T : IElement>(uniform Problem<T> problem, uint3 workgroup : SV_GroupID, uint thread : SV_GroupIndex) {
    const Tile tile = problem.tile(foldedWorkgroup(workgroup), side, side, stepTerms);
    if (tile.matrix >= problem.batch) return;
    Factor<T> a = problem.left(tile.matrix), b = problem.right(tile.matrix);
    a.isKMajor = aIsKMajor != 0;
    b.isKMajor = bIsKMajor != 0;
    const int subgroup = WaveGetWaveIndex();
    const int firstRow = subgroup / 2 * subgroupSide, firstColumn = subgroup % 2 * subgroupSide;

    Sums sums[maxFragments * maxFragments];
    [ForceUnroll] for (int i = 0; i < maxFragments * maxFragments; ++i) sums[i] = Sums(0.0f);
    uint4 nextA[loads], nextB[loads];
    fetchStep(a, tile.firstRow, 0, thread, nextA);
    fetchStep(b, tile.firstColumn, 0, thread, nextB);
    // No branch skips the products: NVIDIA's driver would copy bf16's sums between registers at each step.
    [loop] for (int step = 1; step <= tile.steps; ++step) {
        stageStep(0, a.isKMajor, thread, nextA);
        stageStep(factorVectors, b.isKMajor, thread, nextB);
        GroupMemoryBarrierWithGroupSync();
        fetchStep(a, tile.firstRow, step * stepTerms, thread, nextA);
        fetchStep(b, tile.firstColumn, step * stepTerms, thread, nextB);
        multiplyStep(firstRow, firstColumn, sums);
        GroupMemoryBarrierWithGroupSync();
    }

    const int scratch = subgroup * size * subgroupSide;
    [ForceUnroll] for (int i = 0; i < maxFragments; ++i) if (i < fragments) {
        [ForceUnroll] for (int j = 0; j < maxFragments; ++j) if (j < fragments)
            sums[i * maxFragments + j].storeShared<Order.RowMajor>(__getAddress(outputs[scratch + j * size]), subgroupSide);
        GroupMemoryBarrierWithWaveSync();
        [loop] for (int at = WaveGetLaneIndex(); at < size * subgroupSide; at += lanes) {
            problem.store(tile, firstRow + i * size + at / subgroupSide, firstColumn + at % subgroupSide,
                          loadShared(__getAddress(outputs[scratch + at])));
        }
        GroupMemoryBarrierWithWaveSync();
    }
}
