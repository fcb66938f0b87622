// Independent products of mma.sync that stay in registers.
#include "harness/timing/probes/probe.hiph"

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
