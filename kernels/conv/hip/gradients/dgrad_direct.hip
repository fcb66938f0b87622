// Any dgrad, by its definition. A thread sums one element of dx over the taps that land on it, and over the
// group's filters. Loads from the cache bound it.
#include "kernels/conv/hip/gradients/dx_element.hiph"

/// The output that reads this input at a tap, or -1.
template <typename Along>
DEVICE Index output_at(Index input, Index tap) {
    const Index distance = input + Along::pad - tap * Along::dilation;
    const Index output = distance / Along::stride;
    return distance >= 0 && distance % Along::stride == 0 && output < Along::out ? output : -1;
}

extern "C" __global__ void dgrad_direct(const T* __restrict__ dy, const T* __restrict__ w,
                                        const T* __restrict__ bias, T* __restrict__ dx) {
    if (thread_number() >= dx_elements) return;
    const auto [at, channel] = DxElement::numbered(thread_number());
    const Index first_filter = channel / group_channels * group_filters;
    float sum = 0;
#pragma unroll 1
    for (Index line = 0; line < Depth::filter * Height::filter; ++line) {
        Position output{at.n, output_at<Depth>(at.d, line / Height::filter),
                        output_at<Height>(at.h, line % Height::filter), 0};
        if (output.d < 0 || output.h < 0) continue;
#pragma unroll 1
        for (Index tap = 0; tap < Width::filter; ++tap) {
            output.w = output_at<Width>(at.w, tap);
            if (output.w < 0) continue;
            const T* gradients = dy + y_offset(output, first_filter);
            const T* weights =
                w + w_offset(first_filter, line * Width::filter + tap, channel % group_channels);
#pragma unroll 4
            for (Index filter = 0; filter < group_filters; ++filter) {
                sum = fmaf(float(gradients[filter * (channels_last ? 1 : out_positions)]),
                           float(weights[filter * reduction]), sum);
            }
        }
    }
    dx[thread_number()] = T(sum + bias_of(bias, channel));
}
