#pragma once

#include <initializer_list>

#include "kernels/common/programs.hpp"
#include "references/conv/shape.hpp"

namespace nnbench::conv::vulkan {

/// The largest count that a tuned kernel holds in 32 bits, with room for a tile past it.
inline constexpr Index max_count = (Index{1} << 31) - (1 << 16);

inline constexpr const char* too_large = "its indices need more than 32 bits";

inline const Argument null_pointer = std::int64_t{0};

/// Whether the positions of x and y, the elements of w and every coordinate are within `max_count`.
bool has_small_indices(const ConvShape& shape);

/// Cooperative matrices of side × side sums, whose factors have `terms` terms.
struct MatrixBuild {
    Index side = 0;
    Index terms = 0;

    /// The shader's stem in this build.
    [[nodiscard]] std::string of(std::string_view shader) const;
};

/// The best shape that the device has and the shaders are built for.
std::expected<MatrixBuild, std::string> matrix_build(const Case& problem, const DeviceInfo& device);

/// Appends the low 32 bits of each value to the push constants.
void push_words(Launch& launch, std::initializer_list<Index> values);

/// Appends size, out, taps, stride, dilation and pad.
void push_axis(Launch& launch, const ConvAxis& axis);

/// A launch of a shader that imports sizes.slang, with its two constants, and its Sizes after `arguments`.
/// Sizes past 32 bits add steps to the plan, which must come first.
Launch generic_launch(std::string_view stem, const ConvShape& shape, DType dtype,
                      std::vector<Argument> arguments, Index threads, const DeviceInfo& device, Plan& plan);

/// The bias, or a null pointer.
Argument bias_pointer(const ConvShape& shape);

/// Adds an aligned piece to the plan's workspace.
BufferRef reserve(Plan& plan, Index bytes);

/// Elements between neighbours in a dense tensor.
struct Strides {
    Index sample = 0;
    Index channel = 0;
    Index position = 0;

    static Strides of(Layout layout, Index channels, Index positions);
};

}  // namespace nnbench::conv::vulkan
