#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "harness/core/kernel.hpp"
#include "kernels/conv/dgrad_as_forward.hpp"
#include "references/conv/shape.hpp"

namespace nnbench::conv_hip {

/// A convolution and where its tensors lie: a case, or a stage of a longer plan.
struct Job {
    ConvShape shape;
    DType dtype = DType::f32;
    BufferRef x{"x"};
    BufferRef w{"w"};
    BufferRef bias{"bias"};
    BufferRef y{"y"};
    /// The start of the workspace that other stages own.
    Index reserved_bytes = 0;
    Precision precision = Precision::f32;  ///< What the plan is to promise.
    /// w is [channel][tap, from the last][filter of the group]: that of the convolution whose dgrad this is.
    /// Only `plan_wgmma` takes it so.
    bool has_transposed_weights = false;
    /// An earlier launch of the plan leaves w as its high TF32 parts, and then its low ones. Only
    /// `plan_wgmma` takes it so.
    bool has_split_weights = false;
    /// The shape is one phase of this strided dgrad, and y is its dx. It goes with transposed weights.
    std::optional<conv::DgradAsForward> strided_dgrad;

    static Job of(const Case& problem);

    /// The output positions of all samples.
    [[nodiscard]] Index pixels() const { return shape.n * shape.out_positions(); }
    /// The outputs of each filter for each of those pixels.
    [[nodiscard]] Index places() const {
        if (!strided_dgrad) return 1;
        const auto& [depth, height, width] = strided_dgrad->shape.axes;
        return depth.stride * height.stride * width.stride;
    }
    [[nodiscard]] bool is_depthwise() const { return shape.groups > 1 && shape.channels_per_group() == 1; }
    /// Whether x, w and y are its matrices as they lie.
    [[nodiscard]] bool is_matrix_product() const;
    /// On tensor cores, f32 accuracy takes three products of the factors' high and low TF32 parts.
    [[nodiscard]] bool splits_floats() const { return dtype == DType::f32 && precision == Precision::f32; }
    /// Without a bias, any valid pointer will do.
    [[nodiscard]] BufferRef bias_argument() const { return shape.bias ? bias : y; }
    /// x, w, bias and y.
    [[nodiscard]] std::vector<Argument> arguments() const { return {x, w, bias_argument(), y}; }
};

using Macros = std::map<std::string, Index>;

inline constexpr Index default_threads = 256;
inline constexpr const char* depthwise_reason = "a depthwise convolution is no matrix product";
inline constexpr const char* not_matrix_product =
    "needs a pointwise layer with one group, whose channels lie together";

/// Whether a kernel's `Index` may have 32 bits.
bool fits_32_bits(const ConvShape& shape);
/// The arguments of `Axis` in shape.hiph.
std::string axis_macro(const ConvAxis& axis);

/// The entry `stem` of kernels/conv/hip/`stem`.hip, with the macros that shape.hiph needs.
Program conv_program(std::string_view stem, const Job& job, const Macros& macros, Index threads);

/// A launch of `conv_program` on a folded grid.
Launch conv_launch(std::string_view stem, const Job& job, const Macros& macros,
                   std::vector<Argument> arguments, Index workgroups, const DeviceInfo& device,
                   Index threads = default_threads);

/// Adds room to the plan's workspace.
BufferRef allocate(Plan& plan, Index bytes);

/// Lets each launch so far, but the first, start before the one before it ends.
void overlap_launches(Plan& plan);

/// The axis of a convolution that reads each position once, where it lies.
constexpr ConvAxis pointwise_axis(Index size) {
    return {.in = size, .out = size};
}

constexpr bool is_pointwise(const ConvAxis& axis) {
    return axis == pointwise_axis(axis.in);
}

constexpr bool is_pointwise(const ConvShape& shape) {
    return is_pointwise(shape.axes[0]) && is_pointwise(shape.axes[1]) && is_pointwise(shape.axes[2]);
}

constexpr bool is_strided(const ConvShape& shape) {
    return shape.axes[0].stride > 1 || shape.axes[1].stride > 1 || shape.axes[2].stride > 1;
}

/// The largest power of two up to `most`, itself one, that divides `size`.
constexpr Index widest_dividing(Index size, Index most) {
    return size % most == 0 ? most : widest_dividing(size, most / 2);
}

}  // namespace nnbench::conv_hip
