// Adds up the partial sums that the tiles of a backward pass left, for each channel or for each group. A team
// of `lanes` threads takes one total. There is little to read, so latency bounds it.
#include "kernels/common/dependent_launch.hiph"
#include "kernels/common/tree_reduction.hiph"
#include "kernels/norm/hip/backward.hiph"

/// The partials are [part, total] if `totals_last`, and otherwise [total, part]. A sum that is not wanted has
/// `writes_plain` = 0. Results are `step` floats apart.
extern "C" __global__ __launch_bounds__(THREADS) void sum_partials(const Sums* partials, float* weighted,
                                                                   float* plain, int64_t totals,
                                                                   int64_t parts, int totals_last, int lanes,
                                                                   int step, int writes_plain) {
    launch_dependents();
    const int teams = THREADS / lanes;
    const int spacing = totals_last ? teams : 1;
    const int lane = threadIdx.x / spacing % lanes;
    const int64_t total =
        folded_workgroup() * teams + (totals_last ? threadIdx.x % teams : threadIdx.x / lanes);
    const Sums* first = partials + min(total, totals - 1) * (totals_last ? 1 : parts);
    const int64_t stride = totals_last ? totals : 1;
    wait_for_previous_launch();

    Sums sums{};
#pragma unroll 8
    for (int64_t part = lane; part < parts; part += lanes) sums.add(first[part * stride]);
    sums = tree_merge(sums, lanes, spacing);
    if (lane != 0 || total >= totals) return;
    weighted[total * step] = sums.weighted;
    if (writes_plain) plain[total * step] = sums.plain;
}
