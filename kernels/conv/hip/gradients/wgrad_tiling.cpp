// The configurations of wgrad_wgmma.hip that are worth an estimate.

#include "kernels/conv/hip/gradients/wgrad_tiling.hpp"

#include <algorithm>
#include <functional>

#include "kernels/conv/channel_window.hpp"

namespace nnbench::conv_hip {
namespace {

/// For aligning the stages, and for the barriers.
constexpr Index wgrad_spare_bytes = 1024 + 256;

Index wgrad_stage_bytes(const WgradTiling& tiling) {
    return round_up(tiling.dy_rows() * tiling.dy_row_bytes + tiling.x_rows() * tiling.row_bytes, 1024);
}

/// All warpgroups have equally many registers, of which 32 a thread hold no sums.
bool fits_registers(const WgradTiling& tiling) {
    const Index registers = 512 / (tiling.consumers() + 1) / 8 * 8;
    return tiling.columns() <= 256 && tiling.columns() / 2 + 32 <= registers;
}

void add_halo_tilings(std::vector<WgradTiling>& found, WgradTiling tiling) {
    const ConvShape& shape = tiling.shape();
    const auto& [depth, height, width] = shape.axes;
    if (height.stride > 1 || width.stride > 1 || height.filter * width.filter == 1 ||
        std::max({conv::span(depth, 1), conv::span(height, 16), conv::span(width, 8)}) > 64)
        return;
    tiling.feed = Feed::halo;
    tiling.panels = width.filter;
    const auto add_boxes = [&] {
        if (!fits_registers(tiling)) return;
        // More samples make a wider halo, so they must leave less of the boxes empty.
        Index fewest_boxes = 0;
        for (const Index samples : {1, 2, 4, 8}) {
            const Index boxes = ceil_div(shape.n, samples) * ceil_div(width.out, 8 / samples);
            if (samples > 1 && boxes >= fewest_boxes) continue;
            fewest_boxes = boxes;
            tiling.box_samples = samples;
            for (tiling.lines = 4; tiling.lines <= 16; tiling.lines += 2) found.push_back(tiling);
        }
    };
    for (const Index dy_row_bytes : {128, 64}) {
        tiling.dy_row_bytes = dy_row_bytes;
        const Index chunks = ceil_div(shape.filters_per_group() * 2, dy_row_bytes);
        if (dy_row_bytes == 64 && chunks % 2 == 0) continue;
        for (tiling.filter_chunks = 1; tiling.filter_chunks <= std::min<Index>(chunks, 3);
             ++tiling.filter_chunks) {
            tiling.tile_planes = 1;
            add_boxes();
            tiling.tile_planes = depth.filter;
            if (depth.filter > 1 && depth.stride == 1) add_boxes();
        }
    }
}

void add_im2col_tilings(std::vector<WgradTiling>& found, WgradTiling tiling) {
    const ConvShape& shape = tiling.shape();
    const Index all_panels = shape.taps() * ceil_div(shape.channels_per_group() * 2, tiling.row_bytes);
    const Index most_chunks = std::min<Index>(4, ceil_div(shape.filters_per_group(), 64));
    for (tiling.filter_chunks = 1; tiling.filter_chunks <= most_chunks; ++tiling.filter_chunks) {
        for (tiling.panels = 1; tiling.panels <= std::min<Index>(all_panels, 9) && fits_registers(tiling);
             ++tiling.panels)
            found.push_back(tiling);
    }
}

void add_tilings(std::vector<WgradTiling>& found, const Packing& packing, Index merged) {
    if (!can_feed(packing.shape, Feed::im2col)) return;
    for (const Index row_bytes : {128, 64, 32}) {
        if (row_bytes > 32 && row_bytes >= 4 * packing.shape.channels_per_group()) continue;
        const WgradTiling tiling{.packing = packing, .merged = merged, .row_bytes = row_bytes};
        add_halo_tilings(found, tiling);
        add_im2col_tilings(found, tiling);
    }
}

/// Small groups share a tile as if they were one, and the sums between them are dropped.
void add_merged_tilings(std::vector<WgradTiling>& found, const Job& job) {
    constexpr Index most_channels = 128;
    const ConvShape& shape = job.shape;
    const Index size = std::max(shape.channels_per_group(), shape.filters_per_group());
    for (Index merged = 2; merged <= shape.groups && merged * size <= most_channels; ++merged) {
        const bool fills_rows = merged * size >= 32 && merged * shape.channels_per_group() % 16 == 0;
        if (shape.groups % merged != 0 || (!fills_rows && merged < shape.groups)) continue;
        Job wide = job;
        wide.shape.groups /= merged;
        if (has_whole_patches(wide.shape)) continue;
        Packing packing = packings(wide).front();
        packing.w = weight_pack(shape, job.dtype);
        packing.w.padded_channels = shape.channels_per_group();
        add_tilings(found, packing, merged);
    }
}

}  // namespace

Index WgradTiling::consumers() const {
    return ceil_div(filters() * (feed == Feed::halo ? tile_planes * shape().axes[1].filter : 1), 64);
}

Index WgradTiling::tiles() const {
    const Index chunks = ceil_div(shape().channels_per_group() * 2, row_bytes);
    return shape().groups * ceil_div(shape().filters_per_group(), filters()) *
           (feed == Feed::halo ? shape().axes[0].filter / tile_planes * chunks
                               : ceil_div(shape().taps() * chunks, panels));
}

Index WgradTiling::steps() const {
    if (feed == Feed::im2col) return ceil_div(shape().n * shape().out_positions(), 8 * lines);
    const auto& [depth, height, width] = shape().axes;
    return ceil_div(shape().n, box_samples) * (tile_planes == 1 ? depth.out : depth.in) *
           ceil_div(height.in, lines) * ceil_div(width.out, 8 / box_samples);
}

std::array<Index, 4> WgradTiling::x_box() const {
    return {box_samples, conv::span(shape().axes[2], 8 / box_samples), lines, 1};
}

std::array<Index, 4> WgradTiling::dy_box() const {
    return {box_samples, 8 / box_samples, conv::span(shape().axes[1], lines),
            tile_planes == 1 ? 1 : conv::span(shape().axes[0], 1)};
}

Index WgradTiling::x_rows() const {
    return feed == Feed::halo ? std::ranges::fold_left(x_box(), Index{1}, std::multiplies{})
                              : panels * 8 * lines;
}

Index WgradTiling::dy_rows() const {
    return filter_chunks *
           (feed == Feed::halo ? std::ranges::fold_left(dy_box(), Index{1}, std::multiplies{}) : 8 * lines);
}

Index WgradTiling::stages(const DeviceInfo& device) const {
    return std::min<Index>((device.shared_memory_bytes - wgrad_spare_bytes) / wgrad_stage_bytes(*this), 12);
}

Index WgradTiling::shared_bytes(const DeviceInfo& device) const {
    return stages(device) * wgrad_stage_bytes(*this) + wgrad_spare_bytes;
}

bool WgradTiling::writes_dw() const {
    return shares.parts == 1 && is_pointwise(packing.w.gather) && !packing.w.transposes();
}

Index WgradTiling::store_buffers(const DeviceInfo& device) const {
    // The boxes take the place of the stages, which a workgroup that streams still needs.
    if (streaming_workgroups() > 0 || merged > 1 || stored_channels() * sum_bytes() % 16 != 0) return 0;
    return std::min<Index>(
        4, stages(device) * wgrad_stage_bytes(*this) / (4 * consumers() * 16 * store_bytes()));
}

Pack dy_pack(const ConvShape& shape) {
    const bool transposes = shape.layout == Layout::first && shape.out_positions() > 1;
    ConvShape gather{
        .n = shape.n * shape.out_positions(), .c = shape.k, .k = shape.groups, .groups = shape.groups};
    if (transposes) {
        gather.n = shape.n;
        gather.layout = Layout::first;
        gather.axes[2] = pointwise_axis(shape.out_positions());
    }
    return {.gather = gather,
            .padded_channels = round_up(shape.filters_per_group(), 8),
            .is_needed = transposes || shape.filters_per_group() % 8 != 0};
}

std::vector<WgradTiling> wgrad_tilings(const Job& job, const DeviceInfo& device) {
    constexpr double most_steps = 0x1p31;
    std::vector<WgradTiling> found;
    if (job.shape.n * std::max(job.shape.in_positions(), job.shape.out_positions()) >= Index{1} << 30)
        return found;
    if (!job.is_depthwise()) {
        for (const Packing& packing : packings(job)) add_tilings(found, packing, 1);
    }
    add_merged_tilings(found, job);
    std::erase_if(found, [&](const WgradTiling& tiling) {
        return tiling.stages(device) < 2 ||
               static_cast<double>(tiling.tiles()) * static_cast<double>(tiling.steps()) >= most_steps;
    });
    for (WgradTiling& tiling : found) choose_shares(tiling, job, device);
    return found;
}

}  // namespace nnbench::conv_hip
