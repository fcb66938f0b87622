// Normalisation + swish for any shape on any device. A team of `lanes` threads reads its group three times,
// an element at a time: for the mean, the variance and the output. Sums meet in a tree in shared memory.
// Latency bounds it, and a few large groups leave most of the device idle.
import kernels.common.element;
import kernels.common.grid;
import kernels.norm.vulkan.common;

[vk::constant_id(0)] const int threads = 128;

/// A group is `size / run` runs of consecutive elements, `stride` apart.
struct Geometry {
    int64_t totalGroups, groups, groupChannels, size, run, stride;
    int channelsLast, lanes;
}

groupshared float sums[threads];

float teamSum(float value, int thread, int lanes) {
    const int lane = thread % lanes;
    sums[thread] = value;
    GroupMemoryBarrierWithGroupSync();
    for (int reach = lanes / 2; reach > 0; reach /= 2) {
        if (lane < reach) sums[thread] += sums[thread + reach];
        GroupMemoryBarrierWithGroupSync();
    }
    const float total = sums[thread - lane];
    GroupMemoryBarrierWithGroupSync();
    return total;
}

[shader("compute")] [numthreads(threads, 1, 1)]
void main<T : IElement>(uniform Tensors<T> tensors, uniform Geometry shape, uniform float eps,
                        uint3 workgroup : SV_GroupID, uint index : SV_GroupIndex) {
    const int thread = int(index);
    const int lane = thread % shape.lanes;
    const int64_t group = foldedWorkgroup(workgroup) * (threads / shape.lanes) + thread / shape.lanes;
    const int64_t size = group < shape.totalGroups ? shape.size : 0;
    const int64_t inSample = group % shape.groups;
    const int64_t start =
        (group - inSample) * shape.size + inSample * (shape.channelsLast != 0 ? shape.run : shape.size);

    float sum = 0;
    for (int64_t i = lane; i < size; i += shape.lanes)
        sum += tensors.x[start + i / shape.run * shape.stride + i % shape.run].widen();
    const float mean = teamSum(sum, thread, shape.lanes) / float(shape.size);

    float squares = 0;
    for (int64_t i = lane; i < size; i += shape.lanes) {
        const float deviation = tensors.x[start + i / shape.run * shape.stride + i % shape.run].widen() - mean;
        squares += deviation * deviation;
    }
    const float rstd = rsqrt(teamSum(squares, thread, shape.lanes) / float(shape.size) + eps);

    for (int64_t i = lane; i < size; i += shape.lanes) {
        const int64_t outer = i / shape.run;
        const int64_t inner = i % shape.run;
        const int64_t at = start + outer * shape.stride + inner;
        const int64_t channel = inSample * shape.groupChannels + (shape.channelsLast != 0 ? inner : outer);
        const float normal = (tensors.x[at].widen() - mean) * rstd;
        tensors.y[at] = T.narrow(swish(normal * tensors.gamma[channel] + tensors.beta[channel]));
    }
    if (lane == 0 && size > 0) {
        tensors.mean[group] = mean;
        tensors.rstd[group] = rstd;
    }
}
