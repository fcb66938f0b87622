// Lays the weights out for fused.hip. There is little to read, so latency bounds it.
#include "kernels/mlp/hip/fused_weights.hiph"

extern "C" __global__ void pack(const T* w, const T* b, float* packed) {
    for_each_layer([&](auto number) {
        constexpr int depth = decltype(number)::value;
        constexpr int inputs = rows_at(depth);
        constexpr int outputs = rows_at(depth + 1);
        constexpr int start = packed_start(depth);
        constexpr int bias = first_stored_bias(depth);
        for (int at = blockIdx.x * blockDim.x + threadIdx.x; at < inputs * outputs;
             at += gridDim.x * blockDim.x) {
            const int output = at / inputs;
            const int input = at % inputs;
            const bool is_unit = output < units_at(depth + 1);
            const float weight =
                is_unit && input < units_at(depth) ? float(w[stored_weight<depth>(output, input)]) : 0;
            packed[start + (1 + input) * outputs + output] = weight;
            packed[start + (1 + inputs) * outputs + at] = weight;
            if (input == 0) packed[start + output] = BIAS && is_unit ? float(b[bias + output]) : 0;
        }
    });
}
