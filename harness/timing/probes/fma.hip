// Independent multiply-adds that stay in registers.
#include "harness/timing/probes/probe.hiph"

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
