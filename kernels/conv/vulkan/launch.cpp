#include "kernels/conv/vulkan/launch.hpp"

#include <algorithm>

namespace nnbench::conv::vulkan {

bool has_small_indices(const ConvShape& shape) {
    const auto is_small = [](const ConvAxis& axis) {
        return std::max({axis.pad + axis.in + axis.pad_end, axis.stride, axis.dilation}) <= max_count;
    };
    return std::ranges::all_of(shape.axes, is_small) &&
           std::max({shape.n * shape.in_positions(), shape.n * shape.out_positions(),
                     shape.k * shape.reduction()}) <= max_count;
}

std::expected<Index, std::string> matrix_size(const Case& problem, const DeviceInfo& device) {
    if (problem.dtype != DType::f16) return unsupported("cooperative matrices take f16 factors");
    for (const int size : {16, 8}) {
        const auto offers = [&](DType sums) {
            return std::ranges::contains(device.matrix_shapes, MatrixShape{size, size, size, sums});
        };
        // The sums are rounded as a matrix, which needs the f16 type too.
        if (offers(DType::f32) && offers(DType::f16)) return size;
    }
    return unsupported("the device has no cooperative matrices of 16x16x16 or 8x8x8");
}

void push_words(Launch& launch, std::initializer_list<Index> values) {
    for (const Index value : values) launch.arguments.emplace_back(static_cast<std::uint32_t>(value));
}

void push_axis(Launch& launch, const ConvAxis& axis) {
    push_words(launch, {axis.in, axis.out, axis.filter, axis.stride, axis.dilation, axis.pad});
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
