// Chooses a configuration of wgrad_wgmma.hip, and makes its launches.

#include <algorithm>
#include <map>
#include <ranges>
#include <tuple>

#include <fmt/format.h>

#include "kernels/common/hopper.hpp"
#include "kernels/conv/hip/gradients/plans.hpp"
#include "kernels/conv/hip/gradients/wgrad_tiling.hpp"
#include "kernels/conv/hip/tensor_maps.hpp"

namespace nnbench::conv_hip {
namespace {

/// Best first, and only the best of each feed and tile size.
std::vector<WgradTiling> ranked_wgrad_tilings(const Job& job, const DeviceInfo& device) {
    std::map<std::tuple<Feed, Index, Index>, WgradTiling> best;
    for (const WgradTiling& tiling : wgrad_tilings(job, device)) {
        WgradTiling& kept =
            best.try_emplace({tiling.feed, tiling.consumers(), tiling.columns()}, tiling).first->second;
        if (tiling.cycles < kept.cycles) kept = tiling;
    }
    auto ranked = std::ranges::to<std::vector>(std::views::values(best));
    std::ranges::stable_sort(ranked, {}, &WgradTiling::cycles);
    return ranked;
}

/// Its axes are the channels, the samples, and then the width, height and depth.
TensorMap halo_map(const BufferRef& buffer, DType dtype, const std::vector<Index>& sizes, Index row_bytes,
                   const std::array<Index, 4>& box) {
    TensorMap map = dense_map(buffer, dtype, sizes, row_bytes);
    std::rotate(map.shape.begin() + 1, map.shape.end() - 1, map.shape.end());
    std::rotate(map.stride_bytes.begin(), map.stride_bytes.end() - 1, map.stride_bytes.end());
    map.box.insert(map.box.end(), box.begin(), box.end());
    return map;
}

/// The maps of x and dy.
std::array<TensorMap, 2> wgrad_maps(const Job& job, const WgradTiling& tiling, Index dy_channels) {
    const ConvShape& shape = job.shape;
    const auto& [depth, height, width] = shape.axes;
    if (tiling.feed == Feed::im2col) {
        TensorMap dy = dense_map(job.y, job.dtype, {dy_channels, job.pixels()}, tiling.dy_row_bytes);
        dy.box.push_back(8 * tiling.lines);
        return {im2col_map(job, tiling.row_bytes, 8 * tiling.lines), dy};
    }
    return {halo_map(job.x, job.dtype, {shape.c, width.in, height.in, depth.in, shape.n}, tiling.row_bytes,
                     tiling.x_box()),
            halo_map(job.y, job.dtype, {dy_channels, width.out, height.out, depth.out, shape.n},
                     tiling.dy_row_bytes, tiling.dy_box())};
}

/// The `Target` of wgrad_store.hiph.
Argument wgrad_target(const BufferRef& buffer, DType dtype, const WgradTiling& tiling,
                      const DeviceInfo& device) {
    if (tiling.store_buffers(device) == 0) return buffer;
    const ConvShape& shape = tiling.shape();
    TensorMap map = dense_map(buffer, tiling.writes_dw() ? dtype : DType::f32,
                              {tiling.stored_channels(), shape.taps(), shape.filters_per_group(),
                               tiling.shares.parts * shape.groups},
                              tiling.store_bytes());
    map.box.insert(map.box.end(), {1, 16, 1});
    return map;
}

std::string describe_wgrad(const WgradTiling& tiling, const DeviceInfo& device) {
    std::string note =
        fmt::format("{}x{} tiles, {} consumers, {} stages of {}-byte rows", tiling.filters(),
                    tiling.columns(), tiling.consumers(), tiling.stages(device), tiling.row_bytes);
    if (tiling.feed == Feed::halo)
        note += fmt::format(", {}x{}x{} halo", tiling.box_samples, tiling.lines, 8 / tiling.box_samples);
    if (tiling.merged > 1) note += fmt::format(", {} groups as one", tiling.merged);
    return note + fmt::format(", {} workgroups", tiling.shares.workgroups);
}

std::vector<std::string> wgrad_variants(const WgradTiling& tiling, const DeviceInfo& device) {
    const WgradShares& shares = tiling.shares;
    std::vector<std::string> variants{
        fmt::format("{} feed of {}-byte rows", tiling.feed == Feed::halo ? "halo" : "im2col",
                    tiling.row_bytes),
        shares.even_parts == shares.parts ? "even parts"
        : shares.even_parts == 0          ? "streamed parts"
                                          : "even and streamed parts",
        fmt::format("{} stored {}", tiling.writes_dw() ? "dw" : "parts",
                    tiling.store_buffers(device) > 0 ? "by copies" : "from registers")};
    if (tiling.dy_row_bytes < 128) variants.emplace_back("two panels of dy a consumer");
    if (tiling.tile_planes > 1) variants.emplace_back("all planes in a tile");
    if (tiling.box_samples > 1) variants.emplace_back("several samples a line");
    if (tiling.merged > 1) variants.emplace_back("merged groups");
    return variants;
}

Plan make_wgrad_plan(const Job& job, const WgradTiling& tiling, const DeviceInfo& device) {
    Plan plan{.note = describe_wgrad(tiling, device)};
    Job packed{.shape = tiling.shape(), .dtype = job.dtype, .y = {"dy"}};
    const Pack dy = dy_pack(packed.shape);
    if (tiling.packing.x.is_needed)
        packed.x = append_pack(plan, tiling.packing.x, job.dtype, packed.x, device);
    if (dy.is_needed) packed.y = append_pack(plan, dy, job.dtype, packed.y, device);
    std::optional<PartialSums> sums;
    if (!tiling.writes_dw()) sums.emplace(plan, tiling.packing.w, tiling.shares.parts);

    const Macros macros{{"HALO", tiling.feed == Feed::halo},
                        {"HAS_DEPTH", has_depth(packed.shape)},
                        {"IS_POINTWISE", is_pointwise(packed.shape)},
                        {"CONSUMERS", tiling.consumers()},
                        {"PANELS", tiling.panels},
                        {"ROW_BYTES", tiling.row_bytes},
                        {"DY_ROW_BYTES", tiling.dy_row_bytes},
                        {"FILTER_CHUNKS", tiling.filter_chunks},
                        {"TILE_PLANES", tiling.tile_planes},
                        {"LINES", tiling.lines},
                        {"BOX_N", tiling.box_samples},
                        {"STAGES", tiling.stages(device)},
                        {"WORKGROUPS", tiling.shares.workgroups},
                        {"EVEN_PARTS", tiling.shares.even_parts},
                        {"EVEN_STEPS", tiling.shares.even_steps},
                        {"PARTS", tiling.shares.parts},
                        {"MERGED", tiling.merged},
                        {"OWN_FILTERS", job.shape.filters_per_group()},
                        {"OWN_CHANNELS", tiling.stored_channels()},
                        {"WRITES_DW", tiling.writes_dw()},
                        {"STORE_BYTES", tiling.store_bytes()},
                        {"STORE_BUFFERS", tiling.store_buffers(device)},
                        {"PADDED_FILTERS", dy.padded_channels}};
    const auto [x_map, dy_map] = wgrad_maps(packed, tiling, dy.padded_channels * packed.shape.groups);
    const Argument target = wgrad_target(sums ? sums->buffer : BufferRef{"dw"}, job.dtype, tiling, device);
    Launch launch = gradient_launch("wgrad_wgmma", packed, macros, {x_map, dy_map, target},
                                    tiling.shares.workgroups, device, 128 * (tiling.consumers() + 1));
    launch.dynamic_shared_bytes = tiling.shared_bytes(device);
    plan.steps.emplace_back(std::move(launch));
    overlap_launches(plan);
    return finish_wgrad(std::move(plan), job, sums, device);
}

}  // namespace

Planned plan_wgrad_wgmma(const Job& job, const DeviceInfo& device, int rank) {
    if (!is_hopper(device)) return unsupported(not_hopper);
    if (size_of(job.dtype) != 2) return unsupported("its tensor cores transpose only 16-bit factors");
    if (rank > 0 &&
        static_cast<double>(job.pixels() * job.shape.k) * static_cast<double>(job.shape.reduction()) < 0x1p26)
        return unsupported("too little work for a further configuration to matter");
    const auto ranked = ranked_wgrad_tilings(job, device);
    if (ranked.empty())
        return unsupported(job.is_depthwise() ? depthwise_reason
                                              : "the sizes are past what a tensor map can describe");
    if (rank >= std::ssize(ranked)) return unsupported("no further configuration fits");
    Plan plan = make_wgrad_plan(job, ranked[rank], device);
    // The later ranks are the same code.
    if (rank == 0) plan.variants = wgrad_variants(ranked[rank], device);
    return plan;
}

}  // namespace nnbench::conv_hip
