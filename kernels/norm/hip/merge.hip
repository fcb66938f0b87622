// The middle of a split reduction: a workgroup merges the moments of one group's chunks into its mean and
// rstd. Shared memory holds each wave's moments. There is little to read, so latency bounds it.
#include "kernels/norm/hip/common.hiph"

constexpr int waves = THREADS / wave_size;

extern "C" __global__ __launch_bounds__(THREADS) void merge(const Moments* partials, float* means,
                                                            float* rstds, int64_t total_groups, int chunks,
                                                            float eps) {
    __shared__ Moments wave_moments[waves];
    const int64_t group = folded_workgroup();
    if (group >= total_groups) return;
    Moments own{};
#pragma unroll 4
    for (int chunk = threadIdx.x; chunk < chunks; chunk += THREADS) own.add(partials[group * chunks + chunk]);
    own = wave_merge<wave_size>(own);
    if (threadIdx.x % wave_size == 0) wave_moments[threadIdx.x / wave_size] = own;
    __syncthreads();

    const Moments all = wave_merge<waves>(wave_moments[threadIdx.x % waves]);
    if (threadIdx.x == 0) {
        means[group] = all.mean;
        rstds[group] = all.rstd(eps);
    }
}
