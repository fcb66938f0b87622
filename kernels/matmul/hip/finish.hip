// Adds the partial sums of a split reduction in a fixed order, and applies the bias and the activation.
#include "kernels/common/dependent_launch.hiph"
#include "kernels/matmul/hip/problem.hiph"

/// A thread has ELEMENTS, a workgroup's width apart, so that their loads are in flight together.
extern "C" __global__ void finish(PROBLEM_PARAMETERS, float* partial, int splits) {
    const int64_t first = folded_workgroup() * ELEMENTS * blockDim.x + threadIdx.x;
    const int64_t count = batch * m * n;
    if (first >= count) return;
    int64_t elements[ELEMENTS];
    float sums[ELEMENTS];
#pragma unroll
    for (int index = 0; index < ELEMENTS; ++index) {
        elements[index] = first + index * blockDim.x;
        sums[index] = bias != nullptr ? float(bias[elements[index] % n]) : 0.0F;
    }
    wait_for_previous_launch();
#pragma unroll 4
    for (int split = 0; split < splits; ++split) {
#pragma unroll
        for (int index = 0; index < ELEMENTS; ++index)
            sums[index] += elements[index] < count ? partial[split * count + elements[index]] : 0.0F;
    }
#pragma unroll
    for (int index = 0; index < ELEMENTS; ++index) {
        if (elements[index] < count) c[elements[index]] = T(activate(activation, sums[index]));
    }
}
