#include <algorithm>
#include <ranges>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "kernels/conv/channel_window.hpp"
#include "kernels/conv/hip/grouped_tiling.hpp"
#include "kernels/conv/hip/plans.hpp"

namespace nnbench::conv_hip {

namespace {

/// The best tiling of each way to cut the filters, best first. The estimate errs most between those ways.
std::vector<GroupedTiling> ranked_tilings(const ConvShape& shape, const DeviceInfo& device) {
    using Estimate = std::pair<double, GroupedTiling>;
    std::map<std::pair<Index, Index>, Estimate> best;
    for (const GroupedTiling& tiling : grouped_tilings(shape, device)) {
        const Estimate estimate{estimated_cycles(shape, tiling, device), tiling};
        Estimate& kept = best.try_emplace({tiling.filter_octets, tiling.slices}, estimate).first->second;
        if (estimate.first < kept.first) kept = estimate;
    }
    auto ranked = std::ranges::to<std::vector>(std::views::values(best));
    std::ranges::stable_sort(ranked, {}, &Estimate::first);
    return std::ranges::to<std::vector>(std::views::values(ranked));
}

}  // namespace

Planned plan_grouped(const Job& job, const DeviceInfo& device, int rank) {
    const ConvShape& shape = job.shape;
    if (!device.has(feature::mma)) return unsupported("needs NVIDIA's mma instructions");
    if (size_of(job.dtype) != 2) return unsupported("its tensor cores take 16-bit factors");
    if (const char* reason = conv::why_not_small_groups(shape)) return unsupported(reason);
    if (shape.c % 2 != 0 || shape.k % 2 != 0) return unsupported("needs even counts of channels and filters");

    if (rank > 0 && job.pixels() * shape.k < Index{1} << 18)
        return unsupported("a case this small gets one tiling");

    const std::vector<GroupedTiling> ranked = ranked_tilings(shape, device);
    if (ranked.empty()) return unsupported("its weights or inputs do not fit in registers and shared memory");
    if (rank >= std::ssize(ranked)) return unsupported("there is no further tiling");
    const GroupedTiling& tiling = ranked[rank];
    const GroupedSizes sizes(shape, tiling);

    const Macros macros{{"SLICES", tiling.slices},
                        {"FILTER_OCTETS", tiling.filter_octets},
                        {"WINDOW_OCTETS", tiling.window_octets},
                        {"BLOCK_OCTETS", tiling.block_octets},
                        {"ROWS", tiling.rows},
                        {"BOX_N", tiling.box_samples},
                        {"BOX_D", tiling.box[0]},
                        {"BOX_H", tiling.box[1]},
                        {"BOX_W", tiling.box[2]},
                        {"COLUMN_PITCH", sizes.column_pitch},
                        {"FIRST_ROW", sizes.first_row},
                        {"STAGED_ROWS", sizes.staged_rows},
                        {"STAGES", tiling.stages},
                        {"WORKERS", tiling.workers},
                        {"RESIDENT", tiling.resident}};
    Launch launch = conv_launch("grouped", job, macros, job.arguments(), sizes.blocks * tiling.workers,
                                device, sizes.threads);
    launch.dynamic_shared_bytes = sizes.shared_bytes;
    return Plan{.steps = {std::move(launch)},
                .note = fmt::format(
                    "boxes of {}x{} outputs of {} filters, {} rows a column, {} warps, {} stages",
                    tiling.box_samples, fmt::join(tiling.box, "x"), tiling.slices * tiling.filter_octets * 8,
                    tiling.rows, sizes.threads / 32, tiling.stages),
                .variants = {fmt::format("slices of {} filters", tiling.filter_octets * 8),
                             fmt::format("{} stages", tiling.stages),
                             tiling.box_samples > 1 ? "several samples a box" : "one sample a box"}};
}

}  // namespace nnbench::conv_hip
