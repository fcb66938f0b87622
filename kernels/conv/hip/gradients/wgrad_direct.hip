// Any wgrad, by its definition. A thread sums one element of dw over one part of the pixels, line by line.
// With ONES it takes every x for 1, which gives dbias. Loads from the cache bound it.
#include "kernels/conv/hip/gradients/parts.hiph"

extern "C" __global__ void wgrad_direct(const T* __restrict__ x, const T* __restrict__ dy,
                                        float* __restrict__ sums) {
    const int64_t number = folded_workgroup() * THREADS + threadIdx.x;
    if (number >= PARTS * dw_elements) return;
    const Index part = number / dw_elements;
    const Index filter = number % dw_elements / reduction;
    const auto [tap, in_group] = Term::numbered(number % reduction);
    const Index channel = filter / group_filters * group_channels + in_group;

    float sum = 0;
    const Index end = part_start(part + 1, pixels);
    for (Index pixel = part_start(part, pixels); pixel < end;) {
        Position output = Position::of_pixel(pixel);
        const Index count = min(end - pixel, Width::out - output.w);
        pixel += count;
        if (!Depth::holds(Depth::input(output.d, tap.d)) || !Height::holds(Height::input(output.h, tap.h)))
            continue;
#pragma unroll 4
        for (Index done = 0; done < count; ++done, ++output.w) {
            const Position input = output.input(tap);
            if (!Width::holds(input.w)) continue;
            sum = fmaf(ONES ? 1.0F : float(x[x_offset(input, channel)]), float(dy[y_offset(output, filter)]),
                       sum);
        }
    }
    sums[number] = sum;
}
