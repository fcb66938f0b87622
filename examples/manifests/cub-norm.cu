// Layer norm + swish on CUB, one row a block, behind a host function that launches it.
#include <cub/block/block_reduce.cuh>

constexpr int threads = 256;

__device__ float block_mean(float part, int count) {
    using Reduce = cub::BlockReduce<float, threads>;
    __shared__ Reduce::TempStorage storage;
    __shared__ float mean;
    const float sum = Reduce(storage).Sum(part);
    if (threadIdx.x == 0) mean = sum / count;
    __syncthreads();
    return mean;
}

template <typename T>
__global__ void norm_rows(const T* x, const float* gamma, const float* beta, T* y, float* mean, float* rstd, int cols,
                          float eps) {
    x += size_t{blockIdx.x} * cols;
    y += size_t{blockIdx.x} * cols;
    float sum = 0;
    for (int i = threadIdx.x; i < cols; i += threads) sum += float(x[i]);
    const float centre = block_mean(sum, cols);

    float squares = 0;
    for (int i = threadIdx.x; i < cols; i += threads) squares += (float(x[i]) - centre) * (float(x[i]) - centre);
    const float scale = rsqrtf(block_mean(squares, cols) + eps);

    for (int i = threadIdx.x; i < cols; i += threads) {
        const float u = gamma[i] * (float(x[i]) - centre) * scale + beta[i];
        y[i] = T(u / (1 + expf(-u)));
    }
    if (threadIdx.x != 0) return;
    mean[blockIdx.x] = centre;
    rstd[blockIdx.x] = scale;
}

template <typename T>
void layer_norm(const T* x, const float* gamma, const float* beta, T* y, float* mean, float* rstd, int rows, int cols,
          float eps, cudaStream_t stream) {
    norm_rows<<<rows, threads, 0, stream>>>(x, gamma, beta, y, mean, rstd, cols, eps);
}
