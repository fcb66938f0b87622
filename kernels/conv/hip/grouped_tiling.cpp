#include "kernels/conv/hip/grouped_tiling.hpp"

#include <algorithm>
#include <set>

#include "kernels/conv/channel_window.hpp"
#include "kernels/conv/hip/job.hpp"

namespace nnbench::conv_hip {
namespace {

using conv::span;

constexpr Index most_weight_registers = 150;
constexpr Index most_thread_registers = 240;
constexpr Index unit_registers = 65536;

/// The sizes up to `most` that cut `length` into nearly equal tiles.
std::set<Index> even_tiles(Index length, Index least, Index most) {
    std::set<Index> sizes;
    for (Index size = std::min(least, length); size <= std::min(most, length); ++size) {
        sizes.insert(ceil_div(length, ceil_div(length, size)));
    }
    return sizes;
}

std::vector<GroupedTiling> channel_tilings(const ConvShape& shape) {
    std::vector<GroupedTiling> tilings;
    // A wider slice reuses its inputs only where its filters read the same channels.
    const Index most_octets = shape.filters_per_group() < 8 ? 1 : 4;
    for (Index octets = 1; octets <= most_octets; ++octets) {
        for (const Index slices : {1, 2, 3, 4, 6, 7, 8, 9, 12}) {
            const Index filters = slices * octets * 8;
            if (filters >= shape.k + octets * 8 || filters < std::min<Index>(24, shape.k) || filters > 144)
                continue;
            // Blocks that share 32-byte sectors of y are up to four times as slow.
            if (filters % 16 != 0 && shape.k % 16 == 0) continue;
            const auto window = conv::ChannelWindow::of(shape, octets * 8, slices);
            const GroupedTiling tiling{.filter_octets = octets,
                                       .slices = slices,
                                       .window_octets = window.octets,
                                       .block_octets = window.furthest + window.octets};
            if (GroupedSizes(shape, tiling).weight_registers <= most_weight_registers)
                tilings.push_back(tiling);
        }
    }
    return tilings;
}

/// Only the fields of the box are set.
std::vector<GroupedTiling> box_tilings(const ConvShape& shape) {
    const auto& [depth, height, width] = shape.axes;
    std::set<Index> widths = even_tiles(width.out, 7, 64);
    while (widths.size() > 5) widths.erase(widths.begin());
    for (const Index size : {7, 8, 14, 16, 28, 32}) widths.insert(std::min(size, width.out));

    std::vector<GroupedTiling> tilings;
    for (const Index rows : even_tiles(height.out, 2, 14)) {
        for (const Index box_height : {rows, 2 * rows, 4 * rows}) {
            // Where one column is as high as the image, the box is too: `staged_rows` counts on that.
            if (box_height - rows >= height.out) continue;
            if (round_up(height.out, box_height) * 100 > height.out * 115 && box_height > 2) continue;
            for (const Index box_width : widths) {
                for (const Index box_depth : even_tiles(depth.out, 2, 8)) {
                    const bool whole =
                        box_depth == depth.out && box_height >= height.out && box_width == width.out;
                    for (Index samples = 1; samples <= (whole ? std::min<Index>(8, shape.n) : 1);
                         samples *= 2) {
                        tilings.push_back({.rows = rows,
                                           .box_samples = samples,
                                           .box = {box_depth, box_height, box_width}});
                    }
                }
            }
        }
    }
    return tilings;
}

/// Fills the device with workers that have equally many boxes. False if a workgroup does not fit.
bool place_workers(const ConvShape& shape, const DeviceInfo& device, GroupedTiling& tiling) {
    constexpr Index reserved_shared_bytes = 1024;
    const GroupedSizes sizes(shape, tiling);
    const Index room = std::min(
        {(device.shared_memory_bytes + reserved_shared_bytes) / (sizes.shared_bytes + reserved_shared_bytes),
         unit_registers / (round_up(sizes.registers, 8) * round_up(sizes.threads, 128)), 2048 / sizes.threads,
         Index{8}});
    if (room == 0 || sizes.registers > most_thread_registers) return false;
    if (sizes.threads > 512 || tiling.splits > sizes.column_tiles) return false;
    const Index rounds =
        ceil_div(sizes.boxes, std::max<Index>(1, device.compute_units * room / sizes.blocks));
    tiling.workers = ceil_div(sizes.boxes, rounds);
    tiling.resident = std::min(room, ceil_div(tiling.workers * sizes.blocks, device.compute_units));
    return tiling.stages <= rounds;
}

}  // namespace

GroupedSizes::GroupedSizes(const ConvShape& shape, const GroupedTiling& tiling) {
    const auto& [depth, height, width] = shape.axes;
    const auto& [box_depth, box_height, box_width] = tiling.box;
    const Index block_filter_octets = tiling.slices * tiling.filter_octets;
    threads = 32 * tiling.slices * tiling.splits;
    blocks = ceil_div(shape.k, 8 * block_filter_octets);
    boxes = ceil_div(shape.n, tiling.box_samples) * ceil_div(depth.out, box_depth) *
            ceil_div(height.out, box_height) * ceil_div(width.out, box_width);
    steps = ceil_div(depth.filter * width.filter * tiling.window_octets, 2);
    weight_registers = height.filter * 2 * steps * tiling.filter_octets;
    line_copies =
        ceil_div(span(width, box_width) * tiling.block_octets * 8 / widest_dividing(shape.c, 8), 32);
    // The compiler keeps the offsets of a line's copies in registers.
    registers = weight_registers + tiling.rows * tiling.filter_octets * 4 + steps +
                std::max<Index>(44, 28 + 2 * line_copies);

    const Index lines = tiling.box_samples * box_depth * (box_height / tiling.rows);
    column_tiles = ceil_div(lines * box_width, 16);
    // Eight columns of one line share no bank, so lines are padded where that adds no tile.
    column_pitch = lines * round_up(box_width, 8) <= 16 * column_tiles ? round_up(box_width, 8) : box_width;

    const bool whole_height = height.out <= tiling.rows;
    first_row = whole_height ? height.pad : 0;
    staged_rows = whole_height ? std::clamp<Index>(span(height, box_height) - height.pad, 1, height.in)
                               : span(height, box_height);
    staged_lines = tiling.box_samples * span(depth, box_depth) * staged_rows;
    stage_bytes =
        staged_lines * round_up(span(width, box_width), width.stride) * (tiling.block_octets | 1) * 16;
    const Index output_bytes =
        tiling.box_samples * box_depth * box_height * box_width * (block_filter_octets | 1) * 16;
    shared_bytes =
        tiling.stages * stage_bytes + std::max(output_bytes, block_filter_octets * 16 * shape.reduction());
}

std::vector<GroupedTiling> grouped_tilings(const ConvShape& shape, const DeviceInfo& device) {
    std::vector<GroupedTiling> tilings;
    const std::vector<GroupedTiling> boxes = box_tilings(shape);
    for (GroupedTiling tiling : channel_tilings(shape)) {
        for (const GroupedTiling& box : boxes) {
            tiling.rows = box.rows;
            tiling.box_samples = box.box_samples;
            tiling.box = box.box;
            for (tiling.splits = 1; tiling.splits <= 4; tiling.splits *= 2) {
                tiling.stages = 1;
                for (; tiling.stages <= 3 && place_workers(shape, device, tiling); ++tiling.stages)
                    tilings.push_back(tiling);
                if (tiling.stages == 1) break;
            }
        }
    }
    return tilings;
}

}  // namespace nnbench::conv_hip
