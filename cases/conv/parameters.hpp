#pragma once

#include <cstdint>
#include <limits>

#include "references/conv/shape.hpp"

namespace nnbench {

/// For filters, strides, dilations and pads, so that the product of two fits an Index.
inline constexpr Index max_axis_setting = std::numeric_limits<std::int32_t>::max();

/// The shape that every key of conv2d (rank 2) or conv3d (rank 3) describes, but for its layout.
/// Throws RequestError with the cause.
ConvShape read_conv_shape(Parameters parameters, int rank);

/// The keys of a shape in canonical spelling: one value where all axes agree. Output sizes are not used.
Parameters conv_parameters(const ConvShape& shape, int rank);

}  // namespace nnbench
