// Adds up the partial sums that the tiles of a backward pass left. The first workgroups take the channels,
// whose partials are [part, channel], and the rest take the groups, whose partials are [group, part]. A team
// of threads takes one total. There is little to read, so latency bounds it.
#include "kernels/common/dependent_launch.hiph"
#include "kernels/common/tree_reduction.hiph"
#include "kernels/norm/hip/backward.hiph"

DEVICE Sums team_total(const Sums* first, int64_t stride, int64_t parts, int lanes, int spacing) {
    Sums sums{};
#pragma unroll 8
    for (int64_t part = threadIdx.x / spacing % lanes; part < parts; part += lanes)
        sums.add(first[part * stride]);
    return tree_merge(sums, lanes, spacing);
}

extern "C" __global__ __launch_bounds__(THREADS) void sum_partials(
    const Sums* channel_partials, const Sums* group_partials, Sums* group_sums, float* dgamma, float* dbeta,
    int64_t channels, int64_t channel_parts, int64_t groups, int64_t group_parts, int channel_lanes,
    int group_lanes, uint32_t form_bits) {
    launch_dependents();
    wait_for_previous_launch();
    const int teams = THREADS / channel_lanes;
    const int64_t channel_workgroups = (channels + teams - 1) / teams;
    if (folded_workgroup() < channel_workgroups) {
        // Neighbouring threads read neighbouring channels.
        const int64_t channel = folded_workgroup() * teams + threadIdx.x % teams;
        const Sums sums = team_total(channel_partials + channel, channels,
                                     channel < channels ? channel_parts : 0, channel_lanes, teams);
        if (threadIdx.x >= teams || channel >= channels) return;
        dgamma[channel] = sums.weighted;
        if (Form{form_bits}.writes_dbeta()) dbeta[channel] = sums.plain;
    } else {
        const int64_t group =
            (folded_workgroup() - channel_workgroups) * (THREADS / group_lanes) + threadIdx.x / group_lanes;
        const Sums sums = team_total(group_partials + group * group_parts, 1,
                                     group < groups ? group_parts : 0, group_lanes, 1);
        if (threadIdx.x % group_lanes == 0 && group < groups) group_sums[group] = sums;
    }
}
