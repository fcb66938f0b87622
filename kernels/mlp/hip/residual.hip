// Replaces the network's outputs with the last layer's deltas. Each workgroup adds the squared residuals of
// its share to its own slice of the sums. Memory bounds it.
#include "kernels/mlp/hip/activation.hiph"
#include "kernels/mlp/hip/sums.hiph"

constexpr int threads = 128;

extern "C" __global__ void __launch_bounds__(threads)
    residual(T* outputs, const T* target, float* loss_sums, int64_t count, int64_t slice_stride,
             Activation activation) {
    float squares = 0;
    for (int64_t at = blockIdx.x * threads + threadIdx.x; at < count; at += gridDim.x * threads) {
        const float output = float(outputs[at]);
        const float difference = output - float(target[at]);
        squares += difference * difference;
        outputs[at] = T(differentiate(activation, output, difference));
    }
    squares = workgroup_sum<threads>(squares);
    if (threadIdx.x == 0) loss_sums[blockIdx.x * slice_stride] += squares;
}
