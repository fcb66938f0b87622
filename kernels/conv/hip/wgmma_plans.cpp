#include <algorithm>
#include <set>
#include <tuple>

#include <fmt/format.h>

#include "kernels/conv/hip/packing.hpp"
#include "kernels/conv/hip/plans.hpp"
#include "kernels/conv/hip/wgmma_tiling.hpp"

namespace nnbench::conv_hip {
namespace {

struct Candidate {
    Packing packing;
    WgmmaTiling tiling;
};

bool has_depth(const ConvShape& shape) {
    return shape.axes[0] != ConvAxis{};
}

/// How far the last filter position lies from the end of the input.
Index upper_corner(const ConvAxis& axis) {
    return axis.pad_end - (axis.filter - 1) * axis.dilation;
}

/// Merges a pointwise depth with the samples, in the way that suits the feed. The pixels keep their order.
ConvShape with_merged_axes(ConvShape shape, Feed feed) {
    if (!is_pointwise(shape.axes[0])) return shape;
    const Index planes = shape.n * shape.axes[0].in;
    shape.n = feed == Feed::halo ? 1 : planes;
    shape.axes[0] = pointwise_axis(planes / shape.n);
    if (feed == Feed::im2col && std::ranges::all_of(shape.axes, is_pointwise)) {
        const Index pixels = shape.n * shape.out_positions();
        shape.n = 1;
        shape.axes = {ConvAxis{}, ConvAxis{}, pointwise_axis(pixels)};
    }
    return shape;
}

/// The limits of a tensor map's fields and of a copy's coordinates.
bool can_feed(const ConvShape& shape, Feed feed) {
    constexpr Index coordinate_limit = Index{1} << 30;
    if (std::max({shape.n, shape.c, 2 * shape.k, shape.reduction()}) >= coordinate_limit) return false;
    const Index plane_taps = shape.axes[1].filter * shape.axes[2].filter;
    if (feed == Feed::halo && (plane_taps == 1 || plane_taps > 25)) return false;
    const Index corner_limit = has_depth(shape) ? 16 : 128;
    return std::ranges::all_of(shape.axes, [&](const ConvAxis& axis) {
        if (axis.pad + axis.in + axis.pad_end >= coordinate_limit) return false;
        if (feed == Feed::halo) return axis.stride == 1;
        const auto is_corner = [&](Index corner) { return corner >= -corner_limit && corner < corner_limit; };
        return axis.stride <= 8 && is_corner(-axis.pad) && is_corner(upper_corner(axis)) &&
               (axis.filter - 1) * axis.dilation < 2 * corner_limit;
    });
}

/// Best first, and only the best of each feed and tile size.
std::vector<Candidate> candidates(const Job& job, const DeviceInfo& device) {
    std::vector<Candidate> found;
    for (const Packing& unmerged : packings(job)) {
        const auto cycles = [&](const auto& pack) { return pack ? pack->cycles(job.dtype, device) : 0; };
        for (const Feed feed : {Feed::im2col, Feed::halo}) {
            const Packing packing{with_merged_axes(unmerged.shape, feed), unmerged.x, unmerged.w};
            if (!can_feed(packing.shape, feed)) continue;
            Job packed = job;
            packed.shape = packing.shape;
            for (WgmmaTiling tiling : wgmma_tilings(packed, feed, device)) {
                tiling.cycles += cycles(packing.x) + cycles(packing.w);
                found.push_back({packing, tiling});
            }
        }
    }
    std::ranges::stable_sort(found, {}, [](const Candidate& candidate) { return candidate.tiling.cycles; });
    std::set<std::tuple<Feed, Index, Index>> seen;
    std::vector<Candidate> distinct;
    for (const Candidate& candidate : found) {
        const WgmmaTiling& tiling = candidate.tiling;
        if (seen.emplace(tiling.feed, tiling.pixels(), tiling.columns).second) distinct.push_back(candidate);
    }
    return distinct;
}

TensorMap dense_map(const Job& job, const BufferRef& buffer, const std::vector<Index>& shape,
                    Index row_bytes) {
    const DType dtype = job.dtype;
    TensorMap map{.buffer = buffer,
                  .dtype = dtype,
                  .shape = shape,
                  .swizzle_bytes = static_cast<int>(row_bytes),
                  .rounds_to_tf32 = job.precision == Precision::tf32};
    Index stride = size_of(dtype);
    for (std::size_t axis = 0; axis + 1 < shape.size(); ++axis)
        map.stride_bytes.push_back(stride *= shape[axis]);
    map.box = {row_bytes / size_of(dtype)};
    return map;
}

TensorMap input_map(const Job& job, const WgmmaTiling& tiling) {
    const ConvShape& shape = job.shape;
    const int outermost = tiling.feed == Feed::halo || has_depth(shape) ? 0 : 1;
    std::vector<Index> sizes{shape.c};
    for (int axis = 2; axis >= outermost; --axis) sizes.push_back(shape.axes[axis].in);
    sizes.push_back(shape.n);
    TensorMap map = dense_map(job, job.x, sizes, tiling.row_bytes);
    if (tiling.feed == Feed::halo) {
        map.box.insert(map.box.end(), {tiling.halo(shape, 2), tiling.halo(shape, 1), tiling.box[0], 1});
        return map;
    }
    map.box.push_back(tiling.pixels());
    map.steps = {1};
    for (int axis = 2; axis >= outermost; --axis) {
        map.steps.push_back(shape.axes[axis].stride);
        map.lower_corner.push_back(static_cast<int>(-shape.axes[axis].pad));
        map.upper_corner.push_back(static_cast<int>(upper_corner(shape.axes[axis])));
    }
    map.steps.push_back(1);
    return map;
}

TensorMap weight_map(const Job& job, const WgmmaTiling& tiling) {
    const Index rows = job.shape.k * (job.splits_floats() ? 2 : 1);
    TensorMap map =
        dense_map(job, job.w, {job.shape.channels_per_group(), job.shape.taps(), rows}, tiling.row_bytes);
    map.box.insert(map.box.end(), {1, tiling.columns});
    return map;
}

Launch wgmma_launch(const Job& job, const WgmmaTiling& tiling, Index y_positions, const DeviceInfo& device) {
    const Macros macros{{"HALO", tiling.feed == Feed::halo},
                        {"HAS_DEPTH", has_depth(job.shape)},
                        {"CONSUMERS", tiling.consumers},
                        {"BLOCKS", tiling.blocks},
                        {"COLUMNS", tiling.columns},
                        {"ROW_BYTES", tiling.row_bytes},
                        {"TILE_D", tiling.box[0]},
                        {"TILE_H", tiling.box[1]},
                        {"TILE_W", tiling.box[2]},
                        {"SPLITS", tiling.splits},
                        {"SPLITS_FLOATS", job.splits_floats()},
                        {"RUN", tiling.run},
                        {"STAGES", tiling.stages},
                        {"RESIDENT", tiling.resident},
                        {"SHARED_BYTES", tiling.shared_bytes},
                        {"SCRATCH_BYTES", WgmmaTiling::scratch_bytes},
                        {"CONSUMER_REGISTERS", tiling.consumer_registers()},
                        {"PRODUCER_REGISTERS", tiling.producer_registers()},
                        {"Y_POSITIONS", y_positions}};
    Launch launch = conv_launch(
        "wgmma", job, macros, {input_map(job, tiling), weight_map(job, tiling), job.bias_argument(), job.y},
        std::min<Index>(tiling.work_items, device.compute_units), device, (tiling.consumers + 1) * 128);
    launch.dynamic_shared_bytes = tiling.shared_bytes;
    return launch;
}

std::string describe(const Job& job, const Candidate& candidate) {
    const auto& [packing, tiling] = candidate;
    std::string note = fmt::format("{}x{} tiles, {} consumers, {} stages of {}-byte rows", tiling.pixels(),
                                   tiling.columns, tiling.consumers, tiling.stages, tiling.row_bytes);
    if (tiling.feed == Feed::halo) {
        note += fmt::format(", {}x{}x{} halo", tiling.box[0], 8 * tiling.box[1], 8 * tiling.box[2]);
    }
    if (tiling.resident) note += ", resident weights";
    if (tiling.splits > 1) note += fmt::format(", {} splits", tiling.splits);
    if (packing.x) note += fmt::format(", x packed to {} channels", packing.shape.c);
    if (job.splits_floats()) note += ", 3 TF32 products";
    return note;
}

std::vector<std::string> variants_of(const Job& job, const WgmmaTiling& tiling) {
    std::vector<std::string> variants{
        fmt::format("{}x{} tiles in {}", tiling.pixels(), tiling.columns, to_string(job.dtype)),
        tiling.feed == Feed::halo ? "halo feed" : "im2col feed"};
    if (tiling.resident) variants.emplace_back("resident weights");
    if (tiling.splits > 1) variants.emplace_back("split reduction");
    return variants;
}

Plan make_plan(const Job& job, const Candidate& candidate, const DeviceInfo& device) {
    const auto& [packing, tiling] = candidate;
    Plan plan{.workspace_bytes = job.reserved_bytes,
              .promise = {.accumulate = job.precision},
              .note = describe(job, candidate),
              .variants = variants_of(job, tiling)};
    Job packed = job;
    packed.shape = packing.shape;
    if (packing.w) packed.w = append_pack(plan, *packing.w, job.dtype, job.w, device);
    if (packing.x) packed.x = append_pack(plan, *packing.x, job.dtype, job.x, device);
    const Index outputs = job.pixels() * job.shape.k;
    if (tiling.splits > 1) packed.y = allocate(plan, tiling.splits * outputs * size_of(DType::f32));
    plan.steps.emplace_back(wgmma_launch(packed, tiling, job.shape.out_positions(), device));
    if (tiling.splits > 1) {
        const Index lanes = widest_dividing(outputs, 4);
        plan.steps.emplace_back(conv_launch("add_splits", job, {{"SPLITS", tiling.splits}, {"LANES", lanes}},
                                            {packed.y, job.y}, ceil_div(outputs / lanes, default_threads),
                                            device));
    }
    return plan;
}

}  // namespace

Planned plan_wgmma(const Job& job, const DeviceInfo& device, int rank) {
    if (!device.has(feature::wgmma) || !device.has(feature::tensor_maps)) {
        return unsupported("needs wgmma and tensor maps (sm_90a)");
    }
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
    return make_plan(job, ranked[rank], device);
}

Planned plan_wgmma_tf32(Job job, const DeviceInfo& device, int rank) {
    if (job.dtype != DType::f32) return unsupported("is for f32 cases");
    job.precision = Precision::tf32;
    return plan_wgmma(job, device, rank);
}

}  // namespace nnbench::conv_hip
