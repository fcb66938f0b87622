#include <algorithm>
#include <array>
#include <utility>

#include <fmt/format.h>

#include "kernels/common/programs.hpp"
#include "kernels/conv/direct_runs.hpp"
#include "kernels/conv/hip/plans.hpp"
#include "kernels/conv/hip/stencil.hpp"

namespace nnbench::conv_hip {
namespace {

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
    constexpr Index pixels = 4;
    // Registers limit the resident threads, and small workgroups fit them best.
    constexpr Index threads = 128;
    const ConvShape& shape = job.shape;
    const conv::DirectRuns runs(shape, shape.filters_per_group() == 1 ? 1 : 8);
    const Index vector =
        shape.layout == Layout::last && shape.channels_per_group() % 8 == 0 ? 16 / size_of(job.dtype) : 1;
    Launch launch{.program = hip_program("kernels/conv/hip/direct.hip", "direct", job.dtype,
                                         {{"THREADS", threads},
                                          {"PIXELS", pixels},
                                          {"FILTERS", runs.filters},
                                          {"VECTOR", vector},
                                          {"CHUNK", 16 * vector}}),
                  .arguments = job.arguments(),
                  .grid = folded_grid(ceil_div(ceil_div(job.pixels(), pixels) * runs.count, threads), device),
                  .workgroup = {threads, 1, 1}};
    const bool is_narrow = fits_32_bits(shape);
    launch.program.defines["INDEX"] = is_narrow ? "int" : "long long";
    const auto pass = [&](std::initializer_list<Index> sizes) {
        for (const Index size : sizes)
            launch.arguments.push_back(is_narrow ? Argument(static_cast<std::int32_t>(size))
                                                 : Argument(size));
    };
    pass({Index{shape.bias}, Index{shape.layout == Layout::last}, runs.abreast, shape.n, shape.groups,
          shape.channels_per_group(), shape.filters_per_group()});
    for (const ConvAxis& axis : shape.axes)
        pass({axis.in, axis.out, axis.filter, axis.stride, axis.dilation, axis.pad});
    return Plan{.steps = {std::move(launch)}};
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
    // Small planes gain a tenth in 16 bits, and lose 2% in f32.
    auto stencil = Stencil::of(shape, size_of(job.dtype) == 2);
    if (!stencil) return unsupported(stencil.error());
    auto& [lanes, tile] = *stencil;
    const auto threads = [&] { return shape.k / lanes * stencil->tiles(shape); };
    if (size == StencilTile::small) {
        const auto large = tile;
        for (Index& outputs : tile) {
            while (outputs > 1 && threads() < 384 * device.compute_units) outputs /= 2;
        }
        if (tile == large) return unsupported("the large tile fills the device, or cannot shrink");
    }

    constexpr Index workgroup = 128;
    return Plan{.steps = {conv_launch("depthwise", job, stencil->macros(), job.arguments(),
                                      ceil_div(threads(), workgroup), device, workgroup)},
                .note = stencil->note()};
}

}  // namespace nnbench::conv_hip
