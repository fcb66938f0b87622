// Weighs the results of the keys' splits by their share of each row's sum. An element on each thread. The
// latency of its loads bounds it.
#include "kernels/attention/hip/sizes.hiph"

extern "C" __global__ void merge(T* __restrict__ o, float* __restrict__ lse,
                                 const float* __restrict__ partials, SIZE_PARAMETERS) {
    const Sizes sizes{SIZE_ARGUMENTS};
    const int64_t at = folded_workgroup() * blockDim.x + threadIdx.x;
    const int64_t row = at / dim;
    if (row >= sizes.rows()) return;
    float maximum = lowest;
#pragma unroll 4
    for (int split = 0; split < splits; ++split)
        maximum = fmaxf(maximum, partials[sizes.partial_lse(split, row)]);
    float total = 0;
    float sum = 0;
#pragma unroll 4
    for (int split = 0; split < splits; ++split) {
        const float weight = fast_exp(partials[sizes.partial_lse(split, row)] - maximum);
        total += weight;
        sum += weight * partials[sizes.partial_row(split, 0) + at];
    }
    o[at] = T(sum / total);
    if (at != row * dim) return;
    const int64_t token = row / sizes.heads();
    lse[sizes.lse_at(token / queries, token % queries, row % sizes.heads())] =
        maximum > lowest ? maximum + logf(total) : -INFINITY;
}
