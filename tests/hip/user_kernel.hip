// Written as HIP's own documentation would have it: toolkit headers, __half, no extern "C".
// y = scale * (x reversed within each workgroup) + (the first wave's sum of x).
#include <cstdint>

#include <hip/hip_fp16.h>
#include <hip/hip_runtime.h>

__global__ void reverse(const __half* __restrict__ x, T* y, uint32_t count, float scale) {
    extern __shared__ float tile[];
    __shared__ float total;
    const uint32_t at = blockIdx.x * blockDim.x + threadIdx.x;
    const __half2 pair = __hfma2(__half2half2(at < count ? x[at] : __float2half(0.0F)),
                                 __float2half2_rn(1.0F), __floats2half2_rn(0.0F, 1.0F));
    const half value = __high2half(pair) - half(1.0F);
    tile[threadIdx.x] = __half2float(value);

    float sum = __low2float(pair);
    for (int distance = warpSize / 2; distance > 0; distance /= 2) sum += __shfl_down(sum, distance);
    if (threadIdx.x == 0) total = sum;
    __syncthreads();
    if (at < count) y[at] = T(scale * tile[blockDim.x - 1 - threadIdx.x] + total);
}
