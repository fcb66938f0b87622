// The middle of a split reduction: a workgroup merges the moments of one group's chunks. The result replaces
// the first chunk's, and gives the mean and rstd. Shared memory holds each subgroup's moments. There is little
// to read, so latency bounds it.
import kernels.common.grid;
import kernels.common.reduction;
import kernels.norm.vulkan.common;

[vk::constant_id(0)] const int subgroupSize = 32;
[vk::constant_id(1)] const int threads = 256;

static const int subgroups = threads / subgroupSize;

groupshared Moments subgroupMoments[subgroups];

[shader("compute")] [numthreads(threads, 1, 1)]
void main(uniform Moments* partials, uniform float* mean, uniform float* rstd, uniform int64_t totalGroups,
          uniform int chunks, uniform Form form, uniform float eps, uint3 workgroup : SV_GroupID) {
    const int64_t group = foldedWorkgroup(workgroup);
    if (group >= totalGroups) return;
    const int thread = threadInWorkgroup(subgroupSize);
    Moments own = {};
    for (int chunk = thread; chunk < chunks; chunk += threads) own.add(partials[group * chunks + chunk]);
    own = own.laneMerged(subgroupSize);
    if (thread % subgroupSize == 0) subgroupMoments[thread / subgroupSize] = own;
    GroupMemoryBarrierWithGroupSync();

    own = {};
    for (int subgroup = thread; subgroup < subgroups; subgroup += subgroupSize) own.add(subgroupMoments[subgroup]);
    const Moments all = own.laneMerged(subgroupSize);
    if (thread == 0) {
        partials[group * chunks] = all;
        if (form.isCentred()) mean[group] = all.mean;
        rstd[group] = all.rstd(eps);
    }
}
