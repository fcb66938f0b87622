// Any matrix product: a thread sums one element, with 64-bit indices. Its loads bound it.
#include "kernels/matmul/hip/problem.hiph"

extern "C" __global__ void generic(PROBLEM_PARAMETERS) {
    const int64_t element = folded_workgroup() * blockDim.x + threadIdx.x;
    if (element >= batch * m * n) return;
    const int64_t column = element % n;
    const int64_t row = element / n % m;
    const int64_t matrix = element / n / m;
    const Strides in_a = Strides::of(m, k, a_is_k_major);
    const Strides in_b = Strides::of(n, k, b_is_k_major);
    a += matrix * m * k + row * in_a.line;
    b += matrix * n * k + column * in_b.line;
    float sum = 0;
    for (int64_t term = 0; term < k; ++term)
        sum = fmaf(float(a[term * in_a.term]), float(b[term * in_b.term]), sum);
    c[element] = T(activate(activation, sum + bias_at(bias, column)));
}
