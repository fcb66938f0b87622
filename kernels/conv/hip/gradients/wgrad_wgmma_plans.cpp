// Chooses a configuration of wgrad_wgmma.hip, whose comments explain the words.

#include <algorithm>
#include <map>
#include <tuple>

#include <fmt/format.h>

#include "kernels/conv/channel_window.hpp"
#include "kernels/conv/hip/gradients/plans.hpp"
#include "kernels/conv/hip/tensor_maps.hpp"
#include "kernels/conv/hip/wgmma_tiling.hpp"

namespace nnbench::conv_hip {
namespace {

struct WgradTiling {
    Packing packing;
    bool has_halo = false;
    Index consumers = 1;
    Index panels = 1;
    Index row_bytes = 128;
    Index lines = 8;
    Index workgroups = 0;
    Index parts = 0;
    double cycles = 0;  ///< An estimate, only good for ranking.

    [[nodiscard]] const ConvShape& shape() const { return packing.shape; }
    [[nodiscard]] Index columns() const { return panels * row_bytes / 2; }
    [[nodiscard]] Index filters() const { return has_halo ? 64 : 64 * consumers; }

    [[nodiscard]] Index tiles() const {
        const Index chunks = ceil_div(shape().channels_per_group() * 2, row_bytes);
        return shape().groups * ceil_div(shape().filters_per_group(), filters()) *
               (has_halo ? shape().axes[0].filter * chunks : ceil_div(shape().taps() * chunks, panels));
    }

    [[nodiscard]] Index steps() const {
        const auto& [depth, height, width] = shape().axes;
        return has_halo ? shape().n * depth.out * ceil_div(height.out, lines) * ceil_div(width.out, 8)
                        : ceil_div(shape().n * shape().out_positions(), 8 * lines);
    }

    [[nodiscard]] Index x_rows() const {
        return has_halo ? conv::span(shape().axes[1], lines) * conv::span(shape().axes[2], 8)
                        : panels * 8 * lines;
    }

    [[nodiscard]] Index stage_bytes() const {
        return round_up(8 * lines * filters() * 2 + x_rows() * row_bytes, 1024);
    }
};

/// For aligning the stages, and for the barriers.
constexpr Index wgrad_spare_bytes = 1024 + 256;

Index count_stages(const WgradTiling& tiling, const DeviceInfo& device) {
    return std::min<Index>((device.shared_memory_bytes - wgrad_spare_bytes) / tiling.stage_bytes(), 12);
}

double wgrad_cycles(const WgradTiling& tiling, DType dtype, const DeviceInfo& device) {
    // In bytes a cycle: for one compute unit from the L2 cache, and for the whole device.
    constexpr double unit_rate = 34;
    constexpr double cache_rate = 2400;
    constexpr double memory_rate = 1400;
    constexpr double launch = 3000;
    const auto real = [](Index value) { return static_cast<double>(value); };
    // A narrow product waits for shared memory, and a short row costs a copy as much as one of 64 bytes.
    const Index products =
        tiling.lines / 2 * tiling.consumers * std::max(tiling.columns() / 2, (64 + tiling.columns()) / 4);
    const Index loaded =
        8 * tiling.lines * std::min(tiling.filters(), tiling.shape().filters_per_group()) * 2 +
        tiling.x_rows() * std::max<Index>(tiling.row_bytes, 64);
    const double step = std::max(real(products), real(loaded) / unit_rate) + 30;
    const double share = real(tiling.tiles()) * real(tiling.steps()) / real(tiling.workgroups);
    const double store = real(tiling.consumers * tiling.columns() * 256) / unit_rate;
    const Pack& x = tiling.packing.x;
    return real(ceil_div(tiling.workgroups, device.compute_units)) * (share * step + store + launch) +
           real(tiling.parts) * real(tiling.packing.w.bytes(DType::f32)) / cache_rate +
           (x.is_needed ? launch + 2 * real(x.bytes(dtype)) / memory_rate : 0);
}

/// The best way to share out the steps: the same number of workgroups for each tile, or one on each unit.
WgradTiling with_workgroups(WgradTiling tiling, DType dtype, const DeviceInfo& device) {
    const Index tiles = tiling.tiles();
    const Index units = device.compute_units;
    WgradTiling best = tiling;
    const auto consider = [&](Index workgroups, Index parts) {
        tiling.workgroups = workgroups;
        tiling.parts = parts;
        tiling.cycles = wgrad_cycles(tiling, dtype, device);
        if (best.workgroups == 0 || tiling.cycles < best.cycles) best = tiling;
    };
    for (Index parts = std::clamp<Index>(units / tiles, 1, tiling.steps()); parts > 0; parts = parts * 3 / 4)
        consider(tiles * parts, parts);
    if (tiles * tiling.steps() >= units) consider(units, ceil_div(units, tiles) + 1);
    return best;
}

void for_each_wgrad_tiling(const Packing& packing, const auto& use) {
    const ConvShape& shape = packing.shape;
    const auto& [depth, height, width] = shape.axes;
    // Three consumers leave a thread 128 registers.
    const auto most_columns = [](Index consumers) { return consumers == 3 ? 192 : 256; };
    for (const Index row_bytes : {128, 64, 32}) {
        const Index channels = row_bytes / 2;
        if (row_bytes > 32 && channels >= 2 * shape.channels_per_group()) continue;
        const bool has_halo = can_feed(shape, Feed::im2col) && height.stride == 1 && width.stride == 1 &&
                              height.filter * width.filter > 1 && height.filter <= 3 &&
                              width.filter * channels <= most_columns(height.filter) &&
                              std::max(conv::span(height, 16), conv::span(width, 8)) <= 64;
        for (Index lines = 2; has_halo && lines <= 16; lines += 2)
            use(WgradTiling{packing, true, height.filter, width.filter, row_bytes, lines});

        if (!can_feed(shape, Feed::im2col)) continue;
        const Index all_panels = shape.taps() * ceil_div(shape.channels_per_group(), channels);
        for (Index consumers = 1; consumers <= std::min<Index>(3, ceil_div(shape.filters_per_group(), 64));
             ++consumers) {
            for (Index panels = 1;
                 panels <= std::min({all_panels, most_columns(consumers) / channels, Index{8}}); ++panels)
                use(WgradTiling{packing, false, consumers, panels, row_bytes});
        }
    }
}

/// Best first, and only the best of each feed and tile size.
std::vector<WgradTiling> ranked_wgrad_tilings(const Job& job, const DeviceInfo& device) {
    constexpr double most_steps = 0x1p31;
    std::map<std::tuple<bool, Index, Index>, WgradTiling> best;
    for (const Packing& packing : packings(job)) {
        for_each_wgrad_tiling(packing, [&](const WgradTiling& choice) {
            if (count_stages(choice, device) < 2 ||
                static_cast<double>(choice.tiles()) * static_cast<double>(choice.steps()) >= most_steps)
                return;
            const WgradTiling tiling = with_workgroups(choice, job.dtype, device);
            const auto [at, is_new] =
                best.try_emplace({tiling.has_halo, tiling.consumers, tiling.columns()}, tiling);
            if (tiling.cycles < at->second.cycles) at->second = tiling;
        });
    }
    std::vector<WgradTiling> ranked;
    ranked.reserve(best.size());
    for (const auto& [size, tiling] : best) ranked.push_back(tiling);
    std::ranges::stable_sort(ranked, {}, &WgradTiling::cycles);
    return ranked;
}

/// To channels last, with each group's filters filled out to 16 bytes.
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

/// The maps of x and dy.
std::array<TensorMap, 2> wgrad_maps(const Job& job, const WgradTiling& tiling, Index dy_channels) {
    const ConvShape& shape = job.shape;
    const auto& [depth, height, width] = shape.axes;
    if (!tiling.has_halo) {
        TensorMap dy = dense_map(job.y, job.dtype, {dy_channels, job.pixels()}, 128);
        dy.box.push_back(8 * tiling.lines);
        return {im2col_map(job, tiling.row_bytes, 8 * tiling.lines), dy};
    }
    TensorMap x =
        dense_map(job.x, job.dtype, {shape.c, width.in, height.in, depth.in, shape.n}, tiling.row_bytes);
    x.box.insert(x.box.end(), {conv::span(width, 8), conv::span(height, tiling.lines), 1, 1});
    TensorMap dy = dense_map(job.y, job.dtype, {dy_channels, width.out, height.out, depth.out, shape.n}, 128);
    dy.box.insert(dy.box.end(), {8, tiling.lines, 1, 1});
    return {x, dy};
}

}  // namespace

Planned plan_wgrad_wgmma(const Job& job, const DeviceInfo& device, int rank) {
    if (!device.has(feature::wgmma) || !device.has(feature::tensor_maps))
        return unsupported("needs wgmma and tensor maps (sm_90a)");
    if (size_of(job.dtype) != 2) return unsupported("its tensor cores transpose only 16-bit factors");
    if (job.is_depthwise()) return unsupported(depthwise_reason);
    if (rank > 0 &&
        static_cast<double>(job.pixels() * job.shape.k) * static_cast<double>(job.shape.reduction()) < 0x1p26)
        return unsupported("too little work for a further configuration to matter");
    const auto ranked =
        job.pixels() < Index{1} << 30 ? ranked_wgrad_tilings(job, device) : std::vector<WgradTiling>{};
    if (ranked.empty()) return unsupported("the sizes are past what a tensor map can describe");
    if (rank >= std::ssize(ranked)) return unsupported("no further configuration fits");
    const WgradTiling& tiling = ranked[rank];
    const Index stages = count_stages(tiling, device);

    Plan plan{.note = fmt::format(
                  "{}x{} tiles, {} consumers, {} stages of {}-byte rows, {}, {} workgroups", tiling.filters(),
                  tiling.columns(), tiling.consumers, stages, tiling.row_bytes,
                  tiling.has_halo ? fmt::format("{}x8 halo", tiling.lines) : "im2col", tiling.workgroups)};
    if (rank == 0) {
        plan.variants = {
            fmt::format("{} feed of {}-byte rows", tiling.has_halo ? "halo" : "im2col", tiling.row_bytes),
            tiling.workgroups % tiling.tiles() == 0 ? "even parts" : "uneven parts"};
    }
    Job packed{.shape = tiling.shape(), .dtype = job.dtype, .y = {"dy"}};
    const Pack dy = dy_pack(job.shape);
    if (tiling.packing.x.is_needed)
        packed.x = append_pack(plan, tiling.packing.x, job.dtype, packed.x, device);
    if (dy.is_needed) packed.y = append_pack(plan, dy, job.dtype, packed.y, device);
    const PartialSums sums(plan, tiling.packing.w, tiling.parts);

    const Macros macros{{"HALO", tiling.has_halo},
                        {"HAS_DEPTH", has_depth(packed.shape)},
                        {"IS_POINTWISE", is_pointwise(packed.shape)},
                        {"CONSUMERS", tiling.consumers},
                        {"PANELS", tiling.panels},
                        {"ROW_BYTES", tiling.row_bytes},
                        {"LINES", tiling.lines},
                        {"STAGES", stages},
                        {"WORKGROUPS", tiling.workgroups},
                        {"PARTS", tiling.parts},
                        {"PADDED_FILTERS", dy.padded_channels}};
    const auto [x_map, dy_map] = wgrad_maps(packed, tiling, dy.padded_channels * job.shape.groups);
    Launch launch = gradient_launch("wgrad_wgmma", packed, macros, {x_map, dy_map, sums.buffer},
                                    tiling.workgroups, device, 128 * (tiling.consumers + 1));
    launch.dynamic_shared_bytes = stages * tiling.stage_bytes() + wgrad_spare_bytes;
    plan.steps.emplace_back(std::move(launch));
    for (Step& step : std::span(plan.steps).subspan(1)) std::get<Launch>(step).overlaps_previous = true;
    return finish_wgrad(std::move(plan), job, sums, device);
}

}  // namespace nnbench::conv_hip
