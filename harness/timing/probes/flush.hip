// Pushes everything else out of the caches.
#include "harness/timing/probes/probe.hiph"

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
