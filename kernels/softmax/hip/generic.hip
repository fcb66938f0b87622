// Softmax for any shape on any device. A team of `lanes` threads reads its row three times, an element at a
// time: for each thread's peak, for its sum, and for the output. Latency bounds it.
#include "kernels/common/tree_reduction.hiph"
#include "kernels/softmax/hip/exp_sum.hiph"

extern "C" __global__ __launch_bounds__(THREADS) void softmax(const T* x, T* y, int64_t rows, int64_t columns,
                                                              int lanes, int is_log, float scale) {
    const int64_t row = folded_workgroup() * (THREADS / lanes) + threadIdx.x / lanes;
    const int64_t first = row * columns + threadIdx.x % lanes;
    const int64_t end = row < rows ? (row + 1) * columns : 0;
    ExpSum own = ExpSum::empty(scale);
    for (int64_t at = first; at < end; at += lanes) own.peak = fmaxf(own.peak, x[at]);
    for (int64_t at = first; at < end; at += lanes) own.sum += own.term(x[at]);
    const Normaliser normaliser = Normaliser::of(tree_merge(own, lanes), scale);
    for (int64_t at = first; at < end; at += lanes) y[at] = T(normaliser.output(x[at], is_log));
}
