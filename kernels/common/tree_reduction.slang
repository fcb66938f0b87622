// A reduction for kernels that assume nothing about subgroups.
module tree_reduction;

__exported import kernels.common.reduction;

[vk::constant_id(0)] public const int threads = 128;

groupshared float3 summaries[threads];

/// Merges the summaries of a team of `lanes` threads that are `spacing` apart, both powers of two, in a tree
/// in shared memory. Every thread of the workgroup must call it, and gets its team's result.
public S treeMerge<S : ISummary>(S own, int thread, int lanes, int spacing = 1) {
    const int lane = thread / spacing % lanes;
    summaries[thread] = own.values();
    GroupMemoryBarrierWithGroupSync();
    for (int reach = lanes / 2; reach > 0; reach /= 2) {
        if (lane < reach) {
            own.add(S.of(summaries[thread + reach * spacing]));
            summaries[thread] = own.values();
        }
        GroupMemoryBarrierWithGroupSync();
    }
    const S total = S.of(summaries[thread - lane * spacing]);
    GroupMemoryBarrierWithGroupSync();
    return total;
}
