// The device's limits through Vulkan: a copy bound by memory, and loops of independent multiply-adds
// that stay in registers. probes.cpp holds the same constants.
import kernels.common.element;
using namespace linalg;

static const int threads = 256;

[shader("compute")] [numthreads(threads, 1, 1)]
void copyProbe(uniform uint4* from, uniform uint4* to, uint3 thread : SV_DispatchThreadID) {
    storeBits(to + thread.x, loadBits(from + thread.x));
}

/// Only reads. The store never happens, for the buffer holds no zero, but it keeps the loads alive.
[shader("compute")] [numthreads(threads, 1, 1)]
void flushProbe(uniform uint4* buffer, uniform uint stride, uint3 group : SV_GroupID, uint thread : SV_GroupIndex) {
    static const int loads = 8;
    uint4 seen = 0;
    [ForceUnroll] for (int i = 0; i < loads; ++i) {
        seen |= loadBits(buffer + ((group.x * loads + i) * threads + thread) * stride);
    }
    if ((seen.x | seen.y | seen.z | seen.w) == 0) storeBits(buffer, seen);
}

[shader("compute")] [numthreads(threads, 1, 1)]
void fmaProbe(uniform float* values, uniform uint rounds, uint3 thread : SV_DispatchThreadID) {
    static const int chains = 16;
    static const int unrolling = 16;
    const float term = values[thread.x];
    const float factor = 1 - term;
    float sums[chains];
    [ForceUnroll] for (int i = 0; i < chains; ++i) sums[i] = i + thread.x;
    for (uint round = 0; round < rounds; ++round) {
        [ForceUnroll] for (int i = 0; i < chains * unrolling; ++i) sums[i % chains] = fma(sums[i % chains], factor, term);
    }
    float total = 0;
    [ForceUnroll] for (int i = 0; i < chains; ++i) total += sums[i];
    if (total == 0) values[thread.x] = total;
}

#ifdef SIZE
[vk::constant_id(0)] const bool isEmulated = false;
static const CoopMatMatrixLayout rowMajor = CoopMatMatrixLayout.RowMajor;
typealias Left = CoopMat<half, MemoryScope.Subgroup, SIZE, TERMS, CoopMatMatrixUse.MatrixA>;
typealias Right = CoopMat<half, MemoryScope.Subgroup, TERMS, SIZE, CoopMatMatrixUse.MatrixB>;
typealias Sums = CoopMat<float, MemoryScope.Subgroup, SIZE, SIZE, CoopMatMatrixUse.MatrixAccumulator>;

[shader("compute")] [numthreads(threads, 1, 1)]
void matrixProbe(uniform float* values, uniform uint rounds, uint3 thread : SV_DispatchThreadID) {
    static const int chains = 8;
    Left a[chains / 2];
    Right b[2];
    Sums sums[chains];
    [ForceUnroll] for (int i = 0; i < chains / 2; ++i) a[i] = Left.Load<rowMajor>((half*)values, i * SIZE * TERMS, TERMS);
    [ForceUnroll] for (int i = 0; i < 2; ++i) b[i] = Right.Load<rowMajor>((half*)values, i * SIZE * TERMS, SIZE);
    [ForceUnroll] for (int i = 0; i < chains; ++i) sums[i] = Sums(0.0);
    for (uint round = 0; round < rounds; ++round) {
        // A driver that emulates the products would compute them only once if they never changed.
        if (isEmulated) {
            [ForceUnroll] for (int i = 0; i < 2; ++i) b[i] = b[i] * half(-1);
        }
        [ForceUnroll] for (int i = 0; i < chains; ++i) sums[i] = coopMatMulAdd<float, false>(a[i / 2], b[i % 2], sums[i]);
    }
    [ForceUnroll] for (int i = 1; i < chains; ++i) sums[0] = sums[0] + sums[i];
    const uint subgroup = thread.x / WaveGetLaneCount();
    sums[0].Store<rowMajor>(values, (chains + subgroup) * SIZE * SIZE, SIZE);
}
#endif
