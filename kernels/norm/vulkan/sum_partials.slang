// Adds up the partial sums that the tiles of a backward pass left, for each channel or for each group. A team
// of `lanes` threads takes one total. There is little to read, so latency bounds it.
import kernels.common.grid;
import kernels.common.tree_reduction;
import kernels.norm.vulkan.backward;

/// Loads that each thread has in flight.
static const int batch = 8;

/// The partials are [part, total] if `totalsLast`, and otherwise [total, part]. Results are `step` floats apart.
[shader("compute")] [numthreads(threads, 1, 1)]
void main(uniform Sums* partials, uniform float* weighted, uniform float* plain, uniform int64_t totals,
          uniform int64_t parts, uniform int totalsLast, uniform int lanes, uniform int step, uniform int writesPlain,
          uint3 workgroup : SV_GroupID, uint index : SV_GroupIndex) {
    const int thread = int(index);
    const int teams = threads / lanes;
    const int spacing = totalsLast != 0 ? teams : 1;
    const int lane = thread / spacing % lanes;
    const int64_t total = foldedWorkgroup(workgroup) * teams + (totalsLast != 0 ? thread % teams : thread / lanes);
    Sums* first = partials + min(total, totals - 1) * (totalsLast != 0 ? 1 : parts);
    const int64_t stride = totalsLast != 0 ? totals : 1;

    Sums sums = {};
    for (int64_t start = lane; start < parts; start += batch * lanes) {
        [ForceUnroll] for (int i = 0; i < batch; ++i) {
            const int64_t part = start + i * lanes;
            const float2 next = loadAligned<8>((float2*)(first + min(part, parts - 1) * stride));
            if (part < parts) sums.add({next.x, next.y});
        }
    }
    sums = treeMerge(sums, thread, lanes, spacing);
    if (lane != 0 || total >= totals) return;
    weighted[total * step] = sums.weighted;
    if (writesPlain != 0) plain[total * step] = sums.plain;
}
