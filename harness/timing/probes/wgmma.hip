// Products of wgmma that read no global memory.
#include "harness/timing/probes/probe.hiph"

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
