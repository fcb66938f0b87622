// The device's limits through HIP: a copy bound by memory, and loops of independent multiply-adds
// that stay in registers. probes.cpp holds the same constants.
#include "kernels/common/portable.hiph"

constexpr int threads = 256;
constexpr int matrix_chains = 8;

DEVICE uint32_t thread_index() {
    return blockIdx.x * threads + threadIdx.x;
}

/// Keeps the sums alive. Their total is never zero, so nothing is stored.
template <int count>
DEVICE void keep(float* values, const float (&sums)[count]) {
    float total = 0;
#pragma unroll
    for (int i = 0; i < count; ++i) total += sums[i];
    if (total == 0) values[thread_index()] = total;
}

extern "C" __global__ void copy_probe(const uint4* from, uint4* to) {
    to[thread_index()] = from[thread_index()];
}

/// Only reads. The store never happens, for the buffer holds no zero, but it keeps the loads alive.
extern "C" __global__ void flush_probe(uint4* buffer, uint32_t stride) {
    constexpr int loads = 8;
    uint32_t seen = 0;
#pragma unroll
    for (int i = 0; i < loads; ++i) {
        const uint4 bits = buffer[((blockIdx.x * loads + i) * threads + threadIdx.x) * stride];
        seen |= bits.x | bits.y | bits.z | bits.w;
    }
    if (seen == 0) buffer[0].x = seen;
}

extern "C" __global__ void fma_probe(float* values, uint32_t rounds) {
    constexpr int chains = 16;
    constexpr int unrolling = 16;
    const float term = values[thread_index()];
    const float factor = 1 - term;
    float sums[chains];
#pragma unroll
    for (int i = 0; i < chains; ++i) sums[i] = i + threadIdx.x;
    for (uint32_t round = 0; round < rounds; ++round) {
#pragma unroll
        for (int i = 0; i < chains * unrolling; ++i) sums[i % chains] = fmaf(sums[i % chains], factor, term);
    }
    keep(values, sums);
}

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
extern "C" __global__ void mma_probe(float* values, uint32_t rounds) {
    const uint32_t halves = __float_as_uint(values[thread_index()]);
    float sums[4 * matrix_chains];
#pragma unroll
    for (int i = 0; i < 4 * matrix_chains; ++i) sums[i] = i;
    for (uint32_t round = 0; round < rounds; ++round) {
#pragma unroll
        for (int i = 0; i < 4 * matrix_chains; i += 4) {
            asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%4,%4,%4}, {%4,%4}, "
                "{%0,%1,%2,%3};"
                : "+f"(sums[i]), "+f"(sums[i + 1]), "+f"(sums[i + 2]), "+f"(sums[i + 3])
                : "r"(halves));
        }
    }
    keep(values, sums);
}
#endif

#if defined(__CUDA_ARCH_FEAT_SM90_ALL)
#define EIGHT_SUMS(i)                                                                          \
    "+f"(sums[i]), "+f"(sums[i + 1]), "+f"(sums[i + 2]), "+f"(sums[i + 3]), "+f"(sums[i + 4]), \
        "+f"(sums[i + 5]), "+f"(sums[i + 6]), "+f"(sums[i + 7])

/// 64×128×16 products, with A in registers and B in shared memory.
extern "C" __global__ void __launch_bounds__(threads) wgmma_probe(float* values, uint32_t rounds) {
    __shared__ __align__(128) uint4 b[threads];
    const uint32_t halves = __float_as_uint(values[thread_index()]);
    b[threadIdx.x] = make_uint4(halves, halves, halves, halves);
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
    __syncthreads();
    // Unswizzled 8×8 blocks, 128 bytes apart along k and 256 along n, in units of 16 bytes.
    const uint64_t descriptor = __cvta_generic_to_shared(b) >> 4 | uint64_t{8} << 16 | uint64_t{16} << 32;
    float sums[64] = {};
    for (uint32_t round = 0; round < rounds; ++round) {
        asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
#pragma unroll
        for (int i = 0; i < matrix_chains; ++i) {
            asm volatile(
                "wgmma.mma_async.sync.aligned.m64n128k16.f32.f16.f16 "
                "{%0,%1,%2,%3,%4,%5,%6,%7,%8,%9,%10,%11,%12,%13,%14,%15,%16,%17,%18,%19,%20,%21,%22,%23,"
                "%24,%25,%26,%27,%28,%29,%30,%31,%32,%33,%34,%35,%36,%37,%38,%39,%40,%41,%42,%43,%44,%45,"
                "%46,%47,%48,%49,%50,%51,%52,%53,%54,%55,%56,%57,%58,%59,%60,%61,%62,%63}, "
                "{%64,%64,%64,%64}, %65, 1, 1, 1, 0;"
                : EIGHT_SUMS(0), EIGHT_SUMS(8), EIGHT_SUMS(16), EIGHT_SUMS(24), EIGHT_SUMS(32),
                  EIGHT_SUMS(40), EIGHT_SUMS(48), EIGHT_SUMS(56)
                : "r"(halves), "l"(descriptor));
        }
        asm volatile("wgmma.commit_group.sync.aligned;\nwgmma.wait_group.sync.aligned 0;" ::: "memory");
    }
    keep(values, sums);
}
#endif
