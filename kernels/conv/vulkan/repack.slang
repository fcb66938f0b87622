// Copies an input, or the weights, to channels last with each group's channels filled out to whole vectors of
// 16 bytes. It can also fold the filter's width into the channels, so that few channels fill a vector.
// A workgroup takes 64 positions, and a thread every fourth vector of one of them. Bound by memory.
import kernels.common.element;
import kernels.common.grid;

[vk::constant_id(0)] const int folds = 0;

static const int tilePositions = 64;
static const int threadsPerPosition = 4;

/// Output o of a line takes the inputs o * stride - pad + tap * dilation as its channels.
struct Width {
    uint size;
    uint out;
    uint taps;
    uint stride;
    uint dilation;
    uint pad;
}

/// `lines` are those of one sample, `channels` and `vectors` those of one group. The strides are the source's.
[shader("compute")] [numthreads(tilePositions * threadsPerPosition, 1, 1)]
void main<T : IElement>(uniform T* source, uniform T* target, uniform int64_t sampleStride, uniform uint positionStride,
                        uniform uint channelStride, uniform Width width, uniform uint positions, uniform uint lines,
                        uniform uint groups, uniform uint channels, uniform uint vectors, uniform uint slices,
                        uint3 workgroup : SV_GroupID, uint thread : SV_GroupIndex) {
    const uint index = uint(foldedWorkgroup(workgroup));
    const uint position = index / slices * tilePositions + thread / threadsPerPosition;
    if (position >= positions) return;
    const uint line = position / width.out;
    const uint origin = position % width.out * width.stride - width.pad;
    T* lineStart = source + (sampleStride * (line / lines) + int64_t(line % lines * width.size) * positionStride);

    const uint first = index % slices * threadsPerPosition + thread % threadsPerPosition;
    for (uint vector = first; vector < groups * vectors; vector += slices * threadsPerPosition) {
        const uint element = vector % vectors * T.perVector;
        uint tap = folds != 0 ? element / channels : 0;
        uint channel = element - tap * channels;
        T* groupStart = lineStart + int64_t(vector / vectors * channels) * channelStride;
        uint4 bits = 0;
        [ForceUnroll] for (int i = 0; i < T.perVector; ++i) {
            const uint across = origin + tap * width.dilation;
            if (folds != 0 ? tap < width.taps && across < width.size : channel < channels)
                insertElement(bits, i, groupStart + (int64_t(across) * positionStride + int64_t(channel) * channelStride));
            if (++channel == channels && folds != 0) {
                channel = 0;
                ++tap;
            }
        }
        storeBits(target + int64_t(position * groups * vectors + vector) * T.perVector, bits);
    }
}
