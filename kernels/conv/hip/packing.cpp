#include "kernels/conv/hip/packing.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include <fmt/format.h>

namespace nnbench::conv_hip {
namespace {

enum class Fold {
    none,
    stride,  ///< Space to depth: `stride` neighbours become one position, and the stride becomes 1.
    filter,  ///< Each output's taps become one position, and the filter becomes 1.
};

using Folds = std::array<Fold, 3>;

/// An axis after a fold, and the gathers that take the input and the filter there.
struct FoldedAxis {
    ConvAxis packed;
    ConvAxis x;
    ConvAxis w;
};

FoldedAxis fold_axis(const ConvAxis& axis, Fold fold) {
    if (fold == Fold::none || (fold == Fold::stride && (axis.stride == 1 || axis.dilation > 1))) {
        return {axis, pointwise_axis(axis.in), pointwise_axis(axis.filter)};
    }
    const Index block = fold == Fold::filter ? axis.filter : std::min(axis.stride, axis.filter);
    const Index taps = ceil_div(axis.filter, block);
    FoldedAxis folded{.packed = {.in = axis.out + taps - 1, .out = axis.out, .filter = taps},
                      .x = axis,
                      .w = {.in = axis.filter, .out = taps, .filter = block, .stride = block}};
    folded.x.out = folded.packed.in;
    folded.x.filter = block;
    // Where the last block has taps to spare, moving them to the front aligns the blocks for wider loads.
    const Index lead = round_up(axis.pad, block) - axis.pad;
    if (fold == Fold::stride && axis.filter + lead <= taps * block) {
        folded.x.pad += lead;
        folded.w.pad = lead;
    }
    return folded;
}

ConvShape without_whole_patches(const ConvShape& shape) {
    if (!has_whole_patches(shape)) return shape;
    return {.n = shape.n, .c = shape.reduction(), .k = shape.k, .bias = shape.bias};
}

Pack pack_of(ConvShape gather, Index padded_channels, bool splits_floats) {
    if (!is_pointwise(gather)) return {gather, padded_channels, splits_floats};
    const Index positions = gather.in_positions();
    if (gather.layout == Layout::first && positions > 1) {
        gather.axes = {ConvAxis{}, ConvAxis{}, pointwise_axis(positions)};
        return {gather, padded_channels, splits_floats};
    }
    return {.gather = {.n = gather.n * positions, .c = gather.c, .k = gather.k, .groups = gather.groups},
            .padded_channels = padded_channels,
            .splits_floats = splits_floats,
            .is_needed = splits_floats || padded_channels != gather.channels_per_group()};
}

Packing make_packing(const Job& job, const ConvShape& shape, const Folds& folds) {
    const DType dtype = job.dtype;
    ConvShape packed = shape;
    ConvShape x{
        .n = shape.n, .c = shape.c, .k = shape.groups, .groups = shape.groups, .layout = shape.layout};
    ConvShape w{.n = shape.k, .c = shape.channels_per_group(), .layout = shape.layout};
    for (int axis = 0; axis < 3; ++axis) {
        const FoldedAxis folded = fold_axis(shape.axes[axis], folds[axis]);
        packed.axes[axis] = folded.packed;
        x.axes[axis] = folded.x;
        w.axes[axis] = folded.w;
    }
    // Copies need rows at multiples of 16 bytes, and fill the rest of a 32-byte slice with zeros, unless
    // another group lies there. A tensor that must be packed anyway gets whole slices.
    const Index narrow = round_up(x.reduction(), 16 / size_of(dtype));
    const bool is_usable = shape.groups == 1 && !pack_of(x, narrow, false).is_needed;
    const Index channels = is_usable ? narrow : round_up(narrow, 32 / size_of(dtype));
    packed.c = channels * shape.groups;
    if (packed.out_positions() == 1) packed.layout = Layout::last;
    return {packed, pack_of(x, channels, false), pack_of(w, channels, job.splits_floats())};
}

}  // namespace

bool has_whole_patches(const ConvShape& shape) {
    return shape.groups == 1 && std::ranges::all_of(shape.axes, [](const ConvAxis& axis) {
               return axis.filter == axis.in && axis.out == 1 && axis.pad == 0 && axis.dilation == 1;
           });
}

Index Pack::load_terms(DType dtype) const {
    if (gather.layout == Layout::first) return 1;
    const ConvAxis& width = gather.axes[2];
    // The taps along the width may lie end to end. A load may span those that no edge can part.
    const Index joined = gather.groups == 1 && width.dilation == 1
                             ? std::gcd(std::gcd(width.filter, width.stride), std::gcd(width.pad, width.in))
                             : 1;
    return widest_dividing(joined * gather.channels_per_group(), 16 / size_of(dtype));
}

void Pack::define_gather(Program& program, const std::string& macro, DType dtype, Index load_pixels) const {
    program.defines[macro] = fmt::format(
        "Gather<Axis<{}>, Axis<{}>, Axis<{}>, {}, {}, {}, {}, {}>", axis_macro(gather.axes[0]),
        axis_macro(gather.axes[1]), axis_macro(gather.axes[2]), gather.groups, gather.channels_per_group(),
        gather.layout == Layout::last, load_terms(dtype), load_pixels);
    if (!fits_32_bits(gather)) program.defines["INDEX"] = "int64_t";
}

Index Pack::bytes(DType dtype) const {
    return gather.n * gather.out_positions() * gather.groups * padded_channels * size_of(dtype) *
           (splits_floats ? 2 : 1);
}

std::vector<Packing> packings(const Job& job) {
    using enum Fold;
    // The taps of transposed weights do not lie beside their channels.
    const ConvShape shape = job.has_transposed_weights ? job.shape : without_whole_patches(job.shape);
    std::vector<Packing> found;
    for (const Folds& folds :
         {Folds{none, none, none}, Folds{stride, stride, stride}, Folds{stride, stride, filter},
          Folds{stride, filter, filter}, Folds{filter, filter, filter}}) {
        // This also keeps the sizes below far from overflow.
        const double unfolded = static_cast<double>(job.pixels()) * shape.groups * shape.reduction();
        if (folds[2] != none && unfolded > 0x1p40) break;
        const Packing packing = make_packing(job, shape, folds);
        const auto is_same = [&](const Packing& other) { return other.shape.axes == packing.shape.axes; };
        if (std::ranges::none_of(found, is_same)) found.push_back(packing);
    }
    return found;
}

Pack weight_pack(const ConvShape& shape, DType dtype) {
    ConvShape w{.n = shape.k, .c = shape.channels_per_group(), .layout = shape.layout};
    w.axes[2] = pointwise_axis(shape.taps());
    return pack_of(w, round_up(w.c, 16 / size_of(dtype)), false);
}

BufferRef append_pack(Plan& plan, const Pack& pack, DType dtype, const BufferRef& from,
                      const DeviceInfo& device) {
    Job job{.shape = pack.gather, .dtype = dtype};
    job.shape.k = pack.padded_channels * job.shape.groups;
    const Index width = 16 / size_of(dtype);
    const bool transposes = pack.transposes();
    // A thread that makes a whole short row knows each element's tap when it is compiled.
    const Index vectors = !transposes && pack.padded_channels <= 32 ? pack.padded_channels / width : 1;
    const Index positions = transposes ? widest_dividing(job.shape.in_positions(), width) : 1;
    // Enough lanes for a run of 64 bytes, while the others still write whole sectors.
    const Index near = transposes                          ? std::min<Index>(4 * width / positions, 16)
                       : job.shape.layout == Layout::first ? 4
                                                           : 1;
    const Index threads = round_up(job.pixels() / positions, near) * (job.shape.k / (vectors * width));
    const Macros macros{{"PADDED", pack.padded_channels},
                        {"VECTORS", vectors},
                        {"NEAR", near},
                        {"SPLIT", pack.splits_floats}};
    BufferRef to = allocate(plan, pack.bytes(dtype));
    Launch launch = conv_launch("pack", job, macros, {from, to}, ceil_div(threads, default_threads), device);
    pack.define_gather(launch.program, "GATHER", dtype, positions);
    plan.steps.emplace_back(std::move(launch));
    return to;
}

}  // namespace nnbench::conv_hip
