// A whole program, as a project would have it: toolkit headers, templates in namespaces, host code, a main, and
// T as a name of its own.
#include <cooperative_groups.h>

#include "common.cuh"

namespace demo {
namespace {

template <typename Element, unsigned threads, bool decays = true>
__global__ void step(long T, Element* w, float lr, const Element* g, float decay, float scale) {
    __shared__ float gradients[threads];
    const long i = blockIdx.x * long{threads} + threadIdx.x;
    gradients[threads - 1 - threadIdx.x] = i < T ? float(g[i]) * scale : 0;
    cooperative_groups::this_thread_block().sync();
    if (i >= T) return;
    w[i] = float(w[i]) - lr * (gradients[threads - 1 - threadIdx.x] + (decays ? decay * float(w[i]) : 0));
}

}  // namespace

template <typename Element>
cudaError_t launch(Element* w, const Element* g, long count, float lr, float decay, float scale,
                   cudaStream_t stream) {
    step<Element, 64><<<(count + 63) / 64, 64, 0, stream>>>(count, w, lr, g, decay, scale);
    return cudaSuccess;
}

}  // namespace demo

int main() {
    const float zero = 0;
    print_first(&zero, 1e-3);
    return demo::launch<float>(nullptr, nullptr, 1, 0, 0, 1, nullptr);
}
