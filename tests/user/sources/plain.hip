// Valid CUDA and HIP with no include. With SPILLS, an array is indexed so that it cannot stay in registers.
extern "C" __global__ void step(float* w, const float* g, int count, float lr, float decay, float scale) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
#if SPILLS
    float history[100];
    for (int age = 0; age < count; ++age) history[age % 100] = g[age];
    scale *= history[i % 100];
#endif
    if (i < count) w[i] -= lr * (g[i] * scale + decay * w[i]);
}
