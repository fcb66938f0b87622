// Adds up the partial sums that the tiles of a backward pass left. The first workgroups take the channels, whose
// partials are [part, channel], and the rest take the groups, whose partials are [group, part]. A team of
// threads takes one total. There is little to read, so latency bounds it.
import kernels.common.grid;
import kernels.common.tree_reduction;
import kernels.norm.vulkan.backward;

/// Loads that each thread has in flight.
static const int batch = 8;

Sums teamTotal(Sums* first, int64_t stride, int64_t parts, int thread, int lanes, int spacing) {
    Sums sums = {};
    for (int64_t start = thread / spacing % lanes; start < parts; start += batch * lanes) {
        [ForceUnroll] for (int i = 0; i < batch; ++i) {
            const int64_t part = start + i * lanes;
            const float2 next = loadAligned<8>((float2*)(first + min(part, parts - 1) * stride));
            if (part < parts) sums.add({next.x, next.y});
        }
    }
    return treeMerge(sums, thread, lanes, spacing);
}

[shader("compute")] [numthreads(threads, 1, 1)]
void main(uniform Partials partials, uniform float* dgamma, uniform float* dbeta, uniform int64_t channels,
          uniform int64_t channelParts, uniform int64_t groups, uniform int64_t groupParts, uniform int channelLanes,
          uniform int groupLanes, uniform Form form, uint3 workgroup : SV_GroupID, uint index : SV_GroupIndex) {
    const int thread = int(index);
    const int teams = threads / channelLanes;
    const int64_t number = foldedWorkgroup(workgroup);
    const int64_t channelWorkgroups = (channels + teams - 1) / teams;
    if (number < channelWorkgroups) {
        // Neighbouring threads read neighbouring channels.
        const int64_t channel = number * teams + thread % teams;
        const Sums sums =
            teamTotal(partials.channels + channel, channels, channel < channels ? channelParts : 0, thread, channelLanes, teams);
        if (thread >= teams || channel >= channels) return;
        dgamma[channel] = sums.weighted;
        if (form.writesDbeta()) dbeta[channel] = sums.plain;
    } else {
        const int64_t group = (number - channelWorkgroups) * (threads / groupLanes) + thread / groupLanes;
        const Sums sums =
            teamTotal(partials.groups + group * groupParts, 1, group < groups ? groupParts : 0, thread, groupLanes, 1);
        if (thread % groupLanes == 0 && group < groups) partials.groupSums[group] = sums;
    }
}
