// Adds the partial sums of a split reduction in a fixed order, and applies the bias and the activation.
#include "kernels/common/dependent_launch.hiph"
#include "kernels/matmul/hip/problem.hiph"

extern "C" __global__ void finish(PROBLEM_PARAMETERS) {
    const int64_t element = thread_number();
    const int64_t count = batch * m * n;
    if (element >= count) return;
    float sum = bias != nullptr ? float(bias[element % n]) : 0.0F;
    wait_for_previous_launch();
#pragma unroll 4
    for (int split = 0; split < splits; ++split) sum += partial[split * count + element];
    c[element] = T(activate(activation, sum));
}
