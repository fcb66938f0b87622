#include <algorithm>
#include <cmath>

#include "kernels/conv/channel_window.hpp"
#include "kernels/conv/hip/grouped_tiling.hpp"
#include "kernels/conv/hip/job.hpp"

namespace nnbench::conv_hip {
namespace {

/// What one warp does for one tile of columns.
struct TileWork {
    double loads = 0;
    double products = 0;
};

TileWork tile_work(const ConvAxis& height, const GroupedTiling& tiling, const GroupedSizes& sizes) {
    const Index rows = std::min(conv::span(height, tiling.rows) - sizes.first_row, sizes.staged_rows);
    Index taps = tiling.rows * height.filter;
    if (height.out <= tiling.rows) {
        for (Index index = 0; index < tiling.rows * height.filter; ++index) {
            const Index row = index % tiling.rows * height.stride + index / tiling.rows * height.dilation;
            taps -= row < sizes.first_row || row >= sizes.first_row + rows ? 1 : 0;
        }
    }
    return {static_cast<double>(std::max<Index>(rows, 0) * sizes.steps),
            static_cast<double>(taps * sizes.steps * tiling.filter_octets)};
}

/// Narrow blocks of channels use memory badly, above all where they share its 32-byte sectors.
double memory_penalty(const ConvShape& shape, const GroupedTiling& tiling, const GroupedSizes& sizes) {
    if (sizes.blocks == 1) return 1;
    const Index octets = tiling.slices * tiling.filter_octets;
    const bool shares_sectors = octets % 2 != 0 || shape.k % 16 != 0;
    return 1 + (shares_sectors ? 1.7 / octets : 0) + 0.54 / tiling.block_octets;
}

}  // namespace

double estimated_cycles(const ConvShape& shape, const GroupedTiling& tiling, const DeviceInfo& device) {
    const GroupedSizes sizes(shape, tiling);
    const TileWork tile = tile_work(shape.axes[1], tiling, sizes);
    const Index together = ceil_div(sizes.blocks * tiling.workers, device.compute_units);
    const Index warps = sizes.threads / 32;

    // For one box.
    const Index filters = tiling.slices * tiling.filter_octets * 8;
    const Index output_lines = tiling.box_samples * tiling.box[0] * tiling.box[1];
    const double output_bytes = output_lines * tiling.box[2] * filters * 2;
    const double staged_bytes =
        sizes.staged_lines * conv::span(shape.axes[2], tiling.box[2]) * tiling.block_octets * 16;
    const double memory_bytes = 2.0 * shape.n *
                                (shape.c * shape.in_positions() + shape.k * shape.out_positions()) /
                                sizes.boxes / sizes.blocks;
    const double copies =
        sizes.staged_lines * (3 + sizes.line_copies) +
        output_lines * (3 + ceil_div(tiling.box[2] * filters / widest_dividing(shape.k, 8), 32));
    const double warp_products = ceil_div(sizes.column_tiles, tiling.splits) * tile.products;
    const double conflicts = sizes.column_pitch % 8 == 0 ? 1 : 1.6;

    // What each resource takes for one box of each workgroup on a multiprocessor, which has four schedulers.
    const double issue = 2.4 * round_up(together * warps, 4) * warp_products + 1.3 * together * copies;
    const double shared = together * (4.8 * conflicts * tiling.slices * sizes.column_tiles * tile.loads +
                                      0.018 * (staged_bytes + 2 * output_bytes));
    const double memory =
        together * (0.052 * memory_bytes * memory_penalty(shape, tiling, sizes) + 0.015 * staged_bytes);
    const double latency = 7.3 * warp_products + 34 * copies / warps + (tiling.stages == 1 ? 1580 : 760);
    const auto cube = [](double value) { return value * value * value; };
    const double round = std::cbrt(cube(issue) + cube(shared) + cube(memory) + cube(latency));

    const double start = together * (0.27 * warps * sizes.weight_registers + 0.014 * staged_bytes);
    return start + ceil_div(sizes.boxes, tiling.workers) * round;
}

}  // namespace nnbench::conv_hip
