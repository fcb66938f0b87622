// Normalisation + swish for any shape on any device. A team of `lanes` threads reads its group three times,
// an element at a time: for the mean, the variance and the output. Sums meet in a tree in shared memory.
// Latency bounds it, and a few large groups leave most of the device idle.
#include "kernels/norm/hip/common.hiph"

DEVICE float team_sum(float value, int lanes) {
    __shared__ float sums[THREADS];
    const int thread = threadIdx.x;
    const int lane = thread % lanes;
    sums[thread] = value;
    __syncthreads();
    for (int reach = lanes / 2; reach > 0; reach /= 2) {
        if (lane < reach) sums[thread] += sums[thread + reach];
        __syncthreads();
    }
    const float total = sums[thread - lane];
    __syncthreads();
    return total;
}

/// A group is `size / run` runs of consecutive elements, `stride` apart.
extern "C" __global__ __launch_bounds__(THREADS) void normalise(const T* x, const float* gamma,
                                                                const float* beta, T* y, float* means,
                                                                float* rstds, int64_t total_groups,
                                                                int64_t groups, int64_t group_channels,
                                                                int64_t size, int64_t run, int64_t stride,
                                                                int channels_last, int lanes, float eps) {
    const int lane = threadIdx.x % lanes;
    const int64_t group = folded_workgroup() * (THREADS / lanes) + threadIdx.x / lanes;
    const int64_t in_sample = group % groups;
    const int64_t start = (group - in_sample) * size + in_sample * (channels_last ? run : size);
    const auto for_each_element = [&](auto visit) {
        for (int64_t i = lane; group < total_groups && i < size; i += lanes) {
            const int64_t outer = i / run;
            const int64_t inner = i - outer * run;
            visit(start + outer * stride + inner,
                  in_sample * group_channels + (channels_last ? inner : outer));
        }
    };

    float sum = 0;
    for_each_element([&](int64_t at, int64_t) { sum += float(x[at]); });
    const float mean = team_sum(sum, lanes) / float(size);

    float squares = 0;
    for_each_element([&](int64_t at, int64_t) { squares += (float(x[at]) - mean) * (float(x[at]) - mean); });
    const float rstd = fast_rsqrt(team_sum(squares, lanes) / float(size) + eps);

    for_each_element([&](int64_t at, int64_t channel) {
        y[at] = T(swish((float(x[at]) - mean) * rstd * gamma[channel] + beta[channel]));
    });
    if (lane == 0 && group < total_groups) {
        means[group] = mean;
        rstds[group] = rstd;
    }
}
