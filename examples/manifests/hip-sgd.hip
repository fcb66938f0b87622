// SGD with one element a thread. Nothing is reused, so memory bandwidth bounds it.
#include <hip/hip_runtime.h>

template <typename T>
__global__ void step(T* w, const T* g, int64_t count, float lr, float decay, float grad_scale) {
    const int64_t index = int64_t{blockIdx.x} * BLOCK + threadIdx.x;
    if (index >= count) return;
    const float old = float(w[index]);
    w[index] = T(old - lr * (grad_scale * float(g[index]) + decay * old));
}
