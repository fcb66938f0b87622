#include <algorithm>
#include <array>
#include <utility>

#include <fmt/format.h>

#include "kernels/common/programs.hpp"
#include "kernels/conv/channel_window.hpp"
#include "kernels/conv/hip/plans.hpp"

namespace nnbench::conv_hip {
namespace {

using conv::span;

struct GemmTile {
    Index pixels;
    Index filters;
    Index thread_pixels;
    Index thread_filters;
    /// Relative: a smaller tile spends more of its time on loads.
    double speed;
};

constexpr std::array gemm_tiles{GemmTile{128, 128, 8, 8, 1.0}, GemmTile{256, 64, 8, 8, 0.95},
                                GemmTile{256, 32, 8, 4, 0.7}, GemmTile{64, 64, 4, 4, 0.6},
                                GemmTile{256, 16, 4, 4, 0.45}};

Index workgroups(const Job& job, const GemmTile& tile) {
    const ConvShape& shape = job.shape;
    return ceil_div(job.pixels(), tile.pixels) * ceil_div(shape.filters_per_group(), tile.filters) *
           shape.groups;
}

}  // namespace

Planned plan_direct(const Job& job, const DeviceInfo& device) {
    constexpr Index filters = 8;
    const ConvShape& shape = job.shape;
    std::vector<Argument> arguments = job.arguments();
    arguments.insert(arguments.end(),
                     {std::uint32_t{shape.bias}, std::uint32_t{shape.layout == Layout::last}, shape.n,
                      shape.groups, shape.channels_per_group(), shape.filters_per_group()});
    for (const ConvAxis& axis : shape.axes) {
        arguments.insert(arguments.end(),
                         {axis.in, axis.out, axis.filter, axis.stride, axis.dilation, axis.pad});
    }
    const Index threads = job.pixels() * shape.groups * ceil_div(shape.filters_per_group(), filters);
    return Plan{.steps = {Launch{.program = hip_program("kernels/conv/hip/direct.hip", "direct", job.dtype,
                                                        {{"FILTERS", filters}}),
                                 .arguments = std::move(arguments),
                                 .grid = folded_grid(ceil_div(threads, default_threads), device),
                                 .workgroup = {default_threads, 1, 1}}}};
}

Planned plan_igemm(const Job& job, const DeviceInfo& device) {
    if (job.is_depthwise()) return unsupported(depthwise_reason);
    if (size_of(job.dtype) == 2 && device.has(feature::wgmma)) {
        return unsupported(
            "on 16-bit factors this device's tensor cores are ten times as fast as its FMA units");
    }
    const GemmTile tile = std::ranges::min(gemm_tiles, {}, [&](const GemmTile& candidate) {
        const Index rounds = ceil_div(workgroups(job, candidate), device.compute_units);
        return static_cast<double>(rounds * candidate.pixels * candidate.filters) / candidate.speed;
    });
    const Macros macros{{"TILE_PIXELS", tile.pixels},
                        {"TILE_FILTERS", tile.filters},
                        {"THREAD_PIXELS", tile.thread_pixels},
                        {"THREAD_FILTERS", tile.thread_filters}};
    const std::string note = fmt::format("{}x{} tiles", tile.pixels, tile.filters);
    return Plan{.steps = {conv_launch("igemm", job, macros, job.arguments(), workgroups(job, tile), device)},
                .note = note,
                .variants = {note}};
}

Planned plan_depthwise(const Job& job, const DeviceInfo& device, StencilTile size) {
    const ConvShape& shape = job.shape;
    constexpr Index longest_span = 32;
    constexpr const char* too_wide = "the filter spans more inputs than fit in registers";
    if (shape.channels_per_group() != 1) return unsupported("needs one input channel a group");
    if (shape.taps() > 81) return unsupported("more than 81 taps do not fit in registers");

    const bool last = shape.layout == Layout::last;
    const bool paired = last && shape.filters_per_group() == 1 && shape.taps() <= 27;
    const Index lanes = paired ? widest_dividing(shape.k, 2) : 1;
    const auto& [depth, height, width] = shape.axes;
    std::array<Index, 3> tile{depth.filter > 1 ? 4 : 1, 4 / lanes, 4};

    for (int axis = 0; axis < 3; ++axis) {
        const ConvAxis& along = shape.axes[axis];
        if (span(along, 1) > longest_span) return unsupported(too_wide);
        while (tile[axis] / 2 >= along.out || span(along, tile[axis]) > longest_span) tile[axis] /= 2;
    }

    // A plane of inputs lives in registers, and the whole tile is unrolled.
    const auto plane = [&] { return span(height, tile[1]) * span(width, tile[2]) * lanes; };
    const auto products = [&] { return tile[0] * tile[1] * tile[2] * lanes * shape.taps(); };
    while (plane() > 96 && tile[1] * tile[2] > 1) tile[tile[1] > 1 ? 1 : 2] /= 2;
    while (products() > 2048 && tile[0] > 1) tile[0] /= 2;
    if (plane() > 192) return unsupported(too_wide);

    const auto threads = [&] {
        return shape.n * (shape.k / lanes) * ceil_div(depth.out, tile[0]) * ceil_div(height.out, tile[1]) *
               ceil_div(width.out, tile[2]);
    };
    if (size == StencilTile::small) {
        const auto large = tile;
        for (Index& outputs : tile) {
            while (outputs > 1 && threads() < 384 * device.compute_units) outputs /= 2;
        }
        if (tile == large) return unsupported("the large tile fills the device, or cannot shrink");
    }

    constexpr Index workgroup = 128;
    const Macros macros{{"LANES", lanes}, {"TILE_D", tile[0]}, {"TILE_H", tile[1]}, {"TILE_W", tile[2]}};
    return Plan{
        .steps = {conv_launch("depthwise", job, macros, job.arguments(), ceil_div(threads(), workgroup),
                              device, workgroup)},
        .note = fmt::format("{}x{}x{} outputs of {} channels a thread", tile[0], tile[1], tile[2], lanes)};
}

}  // namespace nnbench::conv_hip
