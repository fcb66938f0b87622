// The middle of a split reduction: a workgroup merges the moments of one group's chunks. The result replaces
// the first chunk's, and gives the mean and rstd. Shared memory holds each wave's moments. There is little to
// read, so latency bounds it.
#include "kernels/norm/hip/common.hiph"

constexpr int waves = THREADS / wave_size;

extern "C" __global__ __launch_bounds__(THREADS) void merge(Moments* partials, float* means, float* rstds,
                                                            int64_t total_groups, int chunks,
                                                            uint32_t form_bits, float eps) {
    __shared__ Moments wave_moments[waves];
    const int64_t group = folded_workgroup();
    if (group >= total_groups) return;
    Moments own{};
#pragma unroll 4
    for (int chunk = threadIdx.x; chunk < chunks; chunk += THREADS) own.add(partials[group * chunks + chunk]);
    own = own.wave_merged<wave_size>();
    if (threadIdx.x % wave_size == 0) wave_moments[threadIdx.x / wave_size] = own;
    __syncthreads();

    const Moments all = wave_moments[threadIdx.x % waves].wave_merged<waves>();
    if (threadIdx.x == 0) {
        partials[group * chunks] = all;
        if (Form{form_bits}.is_centred()) means[group] = all.mean;
        rstds[group] = all.rstd(eps);
    }
}
