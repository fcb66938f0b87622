// What `nnbench fit` runs between the registry's kernels, an element or a sample on each thread.
import kernels.common.element;
import kernels.common.grid;

static const int threads = 128;
static const float pi = 3.14159265358979;

/// Encodes the positions of a batch of pixels into `x`, and copies their colours to `target`.
[shader("compute")]
[numthreads(threads, 1, 1)]
void draw<T : IElement>(uniform uint* texture, uniform T* x, uniform T* target, uniform int64_t batch,
                        uniform int64_t first, uniform int64_t stride, uniform uint width, uniform uint height,
                        uniform uint frequencies, uint3 group : SV_GroupID, uint thread : SV_GroupIndex) {
    const int64_t sample = foldedWorkgroup(group) * threads + thread;
    if (sample >= batch) return;
    const uint pixel = uint((first + sample * stride) % (width * height));
    for (int channel = 0; channel < 3; ++channel)
        target[3 * sample + channel] = T.narrow((texture[pixel] >> 8 * channel & 255) / 255.0);
    const float2 position = (float2(pixel % width, pixel / width) + 0.5) / float2(width, height);
    for (int axis = 0; axis < 2; ++axis) {
        T* row = x + (2 * sample + axis) * (1 + 2 * frequencies);
        row[0] = T.narrow(2 * position[axis] - 1);
        for (uint octave = 0; octave < frequencies; ++octave) {
            // Vulkan's sine is accurate only within half a turn of 0.
            const float turns = position[axis] * (1 << octave) / 2;
            const float angle = 2 * pi * (turns - round(turns));
            row[1 + 2 * octave] = T.narrow(sin(angle));
            row[2 + 2 * octave] = T.narrow(cos(angle));
        }
    }
}

[shader("compute")]
[numthreads(threads, 1, 1)]
void narrow<T : IElement>(uniform float* from, uniform T* to, uniform int64_t count, uint3 group : SV_GroupID,
                          uint thread : SV_GroupIndex) {
    const int64_t at = foldedWorkgroup(group) * threads + thread;
    if (at < count) to[at] = T.narrow(from[at]);
}
