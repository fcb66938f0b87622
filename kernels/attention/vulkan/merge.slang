// Weighs the results of the keys' splits by their share of each row's sum. An element on each thread. The latency of
// its loads bounds it.
import kernels.attention.vulkan.sizes;
import kernels.common.grid;

static const int threads = 128;

[shader("compute")]
[numthreads(threads, 1, 1)]
void main<T : IElement>(uniform T* o, uniform float* lse, uniform float* partials, uniform Sizes sizes,
                        uint3 workgroup : SV_GroupID, uint thread : SV_GroupIndex) {
    const int64_t at = foldedWorkgroup(workgroup) * threads + thread;
    const int64_t row = at / sizes.dim;
    if (row >= sizes.rows()) return;
    float maximum = lowest;
    for (int split = 0; split < sizes.splits; ++split) maximum = max(maximum, partials[sizes.partialLse(split, row)]);
    float total = 0;
    float sum = 0;
    for (int split = 0; split < sizes.splits; ++split) {
        const float weight = exp(partials[sizes.partialLse(split, row)] - maximum);
        total += weight;
        sum += weight * partials[sizes.partialRow(split, 0) + at];
    }
    o[at] = T.narrow(sum / total);
    if (at == row * sizes.dim) lse[sizes.lseOf(row)] = maximum > lowest ? maximum + log(total) : asfloat(0xff800000);
}
