// What `nnbench fit` runs between the registry's kernels, an element or a sample on each thread.
#include "kernels/common/portable.hiph"

constexpr float pi = 3.14159265358979F;

/// Encodes the positions of a batch of pixels into `x`, and copies their colours to `target`.
extern "C" __global__ void draw(const uint32_t* texture, T* x, T* target, int64_t batch, int64_t first,
                                int64_t stride, uint32_t width, uint32_t height, uint32_t frequencies) {
    const int64_t sample = folded_workgroup() * blockDim.x + threadIdx.x;
    if (sample >= batch) return;
    const auto pixel = static_cast<uint32_t>((first + sample * stride) % (width * height));
    for (int channel = 0; channel < 3; ++channel)
        target[3 * sample + channel] = T((texture[pixel] >> 8 * channel & 255) / 255.0F);
    for (int axis = 0; axis < 2; ++axis) {
        const float position = axis == 0 ? (pixel % width + 0.5F) / width : (pixel / width + 0.5F) / height;
        T* row = x + (2 * sample + axis) * (1 + 2 * frequencies);
        row[0] = T(2 * position - 1);
        for (uint32_t octave = 0; octave < frequencies; ++octave) {
            const float turns = position * (1 << octave) / 2;
            const float angle = 2 * pi * (turns - rintf(turns));
            row[1 + 2 * octave] = T(sinf(angle));
            row[2 + 2 * octave] = T(cosf(angle));
        }
    }
}

extern "C" __global__ void narrow(const float* from, T* to, int64_t count) {
    const int64_t at = folded_workgroup() * blockDim.x + threadIdx.x;
    if (at < count) to[at] = T(from[at]);
}
