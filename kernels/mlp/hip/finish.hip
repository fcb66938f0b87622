// The last launch of every training kernel: adds up the slices of partial sums, and applies the loss scale.
// A workgroup takes 16 neighbouring sums, with 16 threads to each. The latency of its loads bounds it.
#include "kernels/common/portable.hiph"

constexpr int side = 16;

extern "C" __global__ void __launch_bounds__(side* side)
    finish(const float* sums, float* dw, float* db, float* loss, int64_t weights, int64_t units,
           uint32_t slices, uint32_t has_bias, float scale) {
    __shared__ float parts[side][side];
    const int64_t count = weights + units + 1;
    const int64_t at = folded_workgroup() * side + threadIdx.x % side;
    float sum = 0;
    if (at < count) {
#pragma unroll 8
        for (uint32_t slice = threadIdx.x / side; slice < slices; slice += side)
            sum += sums[slice * count + at];
    }
    parts[threadIdx.x / side][threadIdx.x % side] = sum;
    __syncthreads();
    if (threadIdx.x >= side || at >= count) return;
    for (int part = 1; part < side; ++part) sum += parts[part][threadIdx.x];
    if (at < weights) {
        dw[at] = 2 * scale * sum;
    } else if (at == count - 1) {
        *loss = scale * sum;
    } else if (has_bias) {
        db[at - weights] = 2 * scale * sum;
    }
}
