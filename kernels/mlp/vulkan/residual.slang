// Replaces the network's outputs with the last layer's deltas. Each workgroup adds the squared residuals of
// its share to its own slice of the sums. Memory bounds it.
import kernels.common.element;
import kernels.mlp.vulkan.activation;

static const int threads = 128;

groupshared float squares[threads];

[shader("compute")]
[numthreads(threads, 1, 1)]
void main<T : IElement>(uniform T* outputs, uniform T* target, uniform float* lossSums, uniform int64_t count,
                        uniform int64_t sliceStride, uniform Activation activation, uint3 group : SV_GroupID,
                        uint thread : SV_GroupIndex) {
    float sum = 0;
    for (int64_t at = group.x * threads + thread; at < count; at += WorkgroupCount().x * threads) {
        const float output = outputs[at].widen();
        const float residual = output - target[at].widen();
        sum += residual * residual;
        outputs[at] = T.narrow(residual * slopeAt(activation, output));
    }
    squares[thread] = sum;
    GroupMemoryBarrierWithGroupSync();
    if (thread != 0) return;
    for (int other = 1; other < threads; ++other) sum += squares[other];
    lossSums[group.x * sliceStride] += sum;
}
