// See digest.hpp.
#include "harness/timing/probes/scramble.hiph"

extern "C" __global__ void add_digest(const uint4* memory, uint32_t* digest, int64_t vectors, uint32_t key) {
    const int64_t step = static_cast<int64_t>(gridDim.x) * blockDim.x;
    uint32_t sum = 0;
    for (int64_t at = static_cast<int64_t>(blockIdx.x) * blockDim.x + threadIdx.x; at < vectors; at += step) {
        const uint4 words = memory[at];
        const uint32_t place = scramble(key + static_cast<uint32_t>(at));
        sum += scramble(scramble(scramble(scramble(place ^ words.x) ^ words.y) ^ words.z) ^ words.w);
    }
    atomicAdd(digest + threadIdx.x, sum);
}
