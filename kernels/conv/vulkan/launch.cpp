#include "kernels/conv/vulkan/launch.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

namespace nnbench::conv::vulkan {

bool has_small_indices(const ConvShape& shape) {
    const auto is_small = [](const ConvAxis& axis) {
        return std::max({axis.pad + axis.in + axis.pad_end, axis.stride, axis.dilation}) <= max_count;
    };
    return std::ranges::all_of(shape.axes, is_small) &&
           std::max({shape.n * shape.in_positions(), shape.n * shape.out_positions(),
                     shape.k * shape.reduction()}) <= max_count;
}

std::string MatrixBuild::of(std::string_view shader) const {
    return fmt::format("kernels/conv/vulkan/{}.{}x{}", shader, side, terms);
}

std::expected<MatrixBuild, std::string> matrix_build(const Case& problem, const DeviceInfo& device) {
    const auto offers = [&](int side, int terms, DType sums) {
        return std::ranges::contains(device.matrix_shapes,
                                     MatrixShape{side, side, terms, sums, problem.dtype});
    };
    switch (problem.dtype) {
        case DType::f16:
            for (const auto& [side, terms] : {std::pair(16, 16), std::pair(8, 8), std::pair(8, 16)}) {
                // The sums are rounded as a matrix, which needs the f16 type too.
                if (offers(side, terms, DType::f32) && offers(side, terms, DType::f16))
                    return MatrixBuild{side, terms};
            }
            return unsupported("the device has no cooperative matrices of 16x16x16, 8x8x16 or 8x8x8");
        case DType::bf16:
            if (offers(16, 16, DType::f32)) return MatrixBuild{16, 16};
            return unsupported("the device has no cooperative matrices of 16x16x16 in bf16");
        case DType::f32:
        case DType::i32:
        case DType::i64:
        case DType::boolean:
            return unsupported("cooperative matrices take 16-bit factors");
    }
    std::unreachable();
}

void push_words(Launch& launch, std::initializer_list<Index> values) {
    for (const Index value : values) launch.arguments.emplace_back(static_cast<std::uint32_t>(value));
}

void push_axis(Launch& launch, const ConvAxis& axis) {
    push_words(launch, {axis.in, axis.out, axis.filter, axis.stride, axis.dilation, axis.pad});
}

Launch generic_launch(std::string_view stem, const ConvShape& shape, DType dtype,
                      std::vector<Argument> arguments, Index threads, const DeviceInfo& device, Plan& plan) {
    constexpr Index workgroup = 64;
    std::vector<Index> sizes{shape.n, shape.groups, shape.channels_per_group(), shape.filters_per_group()};
    for (const ConvAxis& axis : shape.axes)
        sizes.insert(sizes.end(), {axis.in, axis.out, axis.filter, axis.stride, axis.dilation, axis.pad});
    const bool wide = std::ranges::max(sizes) >> 32 != 0;
    const BufferRef high_words = wide ? reserve(plan, 4 * std::ssize(sizes)) : BufferRef{};

    Launch launch{.program = slang_program(stem, dtype, {wide, shape.layout == Layout::first}),
                  .arguments = std::move(arguments),
                  .grid = folded_grid(ceil_div(threads, workgroup), device)};
    launch.arguments.push_back(wide ? Argument{high_words} : null_pointer);
    for (Index offset = high_words.offset; const Index size : sizes) {
        push_words(launch, {size});
        if (wide) plan.steps.emplace_back(Fill{workspace(offset), 4, static_cast<std::uint32_t>(size >> 32)});
        offset += 4;
    }
    return launch;
}

Argument bias_pointer(const ConvShape& shape) {
    return shape.bias ? Argument{BufferRef{"bias"}} : null_pointer;
}

BufferRef reserve(Plan& plan, Index bytes) {
    const Index offset = round_up(plan.workspace_bytes, 256);
    plan.workspace_bytes = offset + bytes;
    return workspace(offset);
}

Strides Strides::of(Layout layout, Index channels, Index positions) {
    const bool first = layout == Layout::first;
    return {
        .sample = channels * positions, .channel = first ? positions : 1, .position = first ? 1 : channels};
}

}  // namespace nnbench::conv::vulkan
