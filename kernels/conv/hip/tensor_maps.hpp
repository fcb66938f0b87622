#pragma once

#include "kernels/conv/hip/job.hpp"

namespace nnbench::conv_hip {

/// Without one, an im2col map and its copies have an axis less.
constexpr bool has_depth(const ConvShape& shape) {
    return shape.axes[0] != ConvAxis{};
}

/// How far the last filter position lies from the end of the input.
constexpr Index upper_corner(const ConvAxis& axis) {
    return axis.pad_end - (axis.filter - 1) * axis.dilation;
}

/// Its box has only the first axis so far: a swizzled row.
TensorMap dense_map(const BufferRef& buffer, DType dtype, const std::vector<Index>& shape, Index row_bytes);

/// For copies of `pixels` rows of x at one tap. That of a pointwise shape is tiled, over all the pixels.
TensorMap im2col_map(const Job& job, Index row_bytes, Index pixels);

}  // namespace nnbench::conv_hip
