#include <algorithm>
#include <map>
#include <tuple>

#include <fmt/format.h>

#include "kernels/common/hopper.hpp"
#include "kernels/conv/hip/gradients/phases.hpp"
#include "kernels/conv/hip/plans.hpp"
#include "kernels/conv/hip/wgmma_tiling.hpp"

namespace nnbench::conv_hip {
namespace {

struct Candidate {
    PackedJob packed;
    WgmmaTiling tiling;
};

/// Merges a pointwise depth with the samples, in the way that suits the feed. The pixels keep their order.
ConvShape with_merged_axes(ConvShape shape, Feed feed) {
    if (!is_pointwise(shape.axes[0])) return shape;
    const Index planes = shape.n * shape.axes[0].in;
    shape.n = feed == Feed::halo ? 1 : planes;
    shape.axes[0] = pointwise_axis(planes / shape.n);
    if (feed == Feed::im2col && is_pointwise(shape)) {
        const Index pixels = shape.n * shape.out_positions();
        shape.n = 1;
        shape.axes = {ConvAxis{}, ConvAxis{}, pointwise_axis(pixels)};
    }
    return shape;
}

/// The job as it is, and with its groups joined if they are a half or a quarter of a cache line.
std::vector<PackedJob> with_joined_groups(const PackedJob& packed) {
    const Job& job = packed.job;
    const Index group_bytes = job.shape.channels_per_group() * size_of(job.dtype);
    if ((group_bytes != 32 && group_bytes != 64) || job.has_transposed_weights || job.splits_floats())
        return {packed};
    PackedJob together = packed;
    together.joined = 128 / group_bytes;
    if (job.shape.groups % together.joined != 0 || job.shape.filters_per_group() % 16 != 0) return {packed};
    together.job.shape.groups /= together.joined;
    return {packed, together};
}

/// Best first, and only the best of each feed and tile size.
std::vector<Candidate> candidates(const Job& job, const DeviceInfo& device) {
    std::map<std::tuple<Feed, Index, Index>, Candidate> best;
    for (Packing& packing : packings(job)) {
        if (job.has_transposed_weights || job.has_split_weights) {
            // They cannot follow x into a fold, or into its padding. But past the last channel of all, a copy
            // of transposed weights reads zeros.
            const bool may_pad = job.has_transposed_weights && job.shape.groups == 1;
            if (packing.shape.axes != job.shape.axes || (packing.shape.c != job.shape.c && !may_pad))
                continue;
            packing.w.is_needed = false;
        }
        for (const Feed feed : {Feed::im2col, Feed::halo}) {
            PackedJob packed{job, packing.x, packing.w, job.shape.out_positions()};
            packed.job.shape = with_merged_axes(packing.shape, feed);
            if (!can_feed(packed.job.shape, feed)) continue;
            for (const PackedJob& form : with_joined_groups(packed)) {
                for (const WgmmaTiling& tiling : wgmma_tilings(form, feed, device)) {
                    const auto [at, is_new] = best.try_emplace({feed, tiling.pixels(), tiling.columns});
                    if (is_new || tiling.cycles < at->second.tiling.cycles) at->second = {form, tiling};
                }
            }
        }
    }
    std::vector<Candidate> ranked;
    ranked.reserve(best.size());
    for (auto& [size, candidate] : best) ranked.push_back(std::move(candidate));
    std::ranges::stable_sort(ranked, {}, [](const Candidate& candidate) { return candidate.tiling.cycles; });
    // The estimates are least sure between the feeds, so a close one of the other feed gets the third place.
    constexpr double close = 1.12;
    const auto other = std::ranges::find_if(ranked, [&](const Candidate& candidate) {
        return candidate.tiling.feed != ranked.front().tiling.feed;
    });
    if (other != ranked.end() && other - ranked.begin() > 2 &&
        other->tiling.cycles < close * ranked.front().tiling.cycles)
        std::rotate(ranked.begin() + 2, other, other + 1);
    return ranked;
}

std::string describe(const Candidate& candidate) {
    const auto& [packed, tiling] = candidate;
    std::string note = fmt::format("{}x{} tiles, {} consumers, {} stages of {}-byte rows", tiling.pixels(),
                                   tiling.columns, tiling.consumers, tiling.stages, tiling.row_bytes);
    if (tiling.feed == Feed::halo)
        note += fmt::format(", {}x{}x{} halo", tiling.extent(0), tiling.extent(1), tiling.extent(2));
    if (packed.joined > 1) note += fmt::format(", {} groups a row", packed.joined);
    if (tiling.resident) note += ", resident weights";
    if (packed.job.has_transposed_weights) note += ", w as it lies";
    if (tiling.splits > 1) note += fmt::format(", {} splits", tiling.splits);
    if (packed.x.is_needed)
        note += fmt::format(", x {} to {} channels", tiling.gathers() ? "gathered" : "packed",
                            packed.job.shape.c);
    if (packed.job.splits_floats()) note += ", 3 TF32 products";
    return note;
}

std::vector<std::string> variants_of(const Candidate& candidate) {
    const auto& [packed, tiling] = candidate;
    // The forward operations' cases try the other paths.
    if (packed.job.strided_dgrad) {
        const bool has_gaps = places_of(*packed.job.strided_dgrad).back().taps == 0;
        return {has_gaps ? "phases without taps" : "taps in every phase",
                packed.x.is_needed ? "phases of packed dy" : "phases of dy as it lies"};
    }
    if (packed.job.has_transposed_weights) {
        return {
            fmt::format("transposed weights in {}-byte rows", tiling.weight_row_bytes(packed)),
            fmt::format("transposed weights on the {} feed", tiling.feed == Feed::halo ? "halo" : "im2col"),
            packed.job.shape.c == packed.weight_channels() ? "transposed weights for every channel"
                                                           : "transposed weights short of the padding"};
    }
    constexpr std::array stores{"element stores", "vector stores", "row stores",
                                "tensor stores",  "plane stores",  "line stores"};
    // A tile's size changes only the bounds of loops, so the sizes count by class.
    std::vector<std::string> variants{
        fmt::format("tiles {} and {} in {}", tiling.pixels() > 128 ? "long" : "short",
                    tiling.columns > 128 ? "wide" : "narrow", to_string(packed.job.dtype)),
        tiling.feed == Feed::im2col ? "im2col feed"
        : tiling.block_width == 8   ? "halo feed"
                                    : "wide halo feed",
        stores.at(std::to_underlying(tiling.store))};
    if (tiling.feed == Feed::halo && is_strided(packed.job.shape)) variants.emplace_back("strided halo");
    if (packed.joined > 1) variants.emplace_back("joined groups");
    if (tiling.resident) variants.emplace_back("resident weights");
    if (tiling.goes_group_by_group(packed.job)) variants.emplace_back("group by group");
    if (tiling.splits > 1) variants.emplace_back("split reduction");
    if (tiling.gathers_weights) variants.emplace_back("gathered weights");
    if (tiling.gathers()) {
        variants.push_back(fmt::format("{} gather", packed.x.gather.taps() > 1       ? "folding"
                                                    : tiling.x_share.load_pixels > 1 ? "pairwise transposing"
                                                    : packed.x.transposes()          ? "transposing"
                                                                                     : "padding"));
    }
    return variants;
}

Plan make_plan(Candidate candidate, const DeviceInfo& device) {
    auto& [packed, tiling] = candidate;
    Job& job = packed.job;
    Plan plan{.workspace_bytes = job.reserved_bytes,
              .promise = {.accumulate = job.precision},
              .note = describe(candidate)};
    if (tiling.packs_w(packed)) job.w = append_pack(plan, packed.w, job.dtype, job.w, device);
    if (tiling.packs_x(packed)) job.x = append_pack(plan, packed.x, job.dtype, job.x, device);
    const BufferRef y = job.y;
    const Index outputs = job.pixels() * job.shape.k;
    if (tiling.splits > 1) job.y = allocate(plan, tiling.splits * outputs * size_of(DType::f32));
    plan.steps.emplace_back(wgmma_launch(packed, tiling, device));
    if (tiling.splits > 1) {
        const Index lanes = widest_dividing(outputs, 4);
        plan.steps.emplace_back(conv_launch("add_splits", job, {{"SPLITS", tiling.splits}, {"LANES", lanes}},
                                            {job.y, y}, ceil_div(outputs / lanes, default_threads), device));
    }
    overlap_launches(plan);
    return plan;
}

}  // namespace

Planned plan_wgmma(const Job& job, const DeviceInfo& device, int rank) {
    if (!is_hopper(device)) return unsupported(not_hopper);
    if (job.is_depthwise()) return unsupported(depthwise_reason);
    if (job.splits_floats() && job.shape.reduction() < 16) {
        return unsupported("with under 16 terms, split TF32 products are less accurate than an f32 sum");
    }
    if (rank > 0 && static_cast<double>(job.pixels() * job.shape.k) * job.shape.reduction() < 0x1p26) {
        return unsupported("too little work for a further configuration to matter");
    }
    const std::vector<Candidate> ranked = candidates(job, device);
    if (ranked.empty()) return unsupported("the sizes are past what a tensor map can describe");
    if (rank >= std::ssize(ranked)) return unsupported("no further configuration fits");
    Plan plan = make_plan(ranked[rank], device);
    // The later ranks are the same code.
    if (rank == 0) plan.variants = variants_of(ranked[rank]);
    return plan;
}

Planned plan_wgmma_tf32(Job job, const DeviceInfo& device, int rank) {
    if (job.dtype != DType::f32) return unsupported("is for f32 cases");
    job.precision = Precision::tf32;
    return plan_wgmma(job, device, rank);
}

}  // namespace nnbench::conv_hip
