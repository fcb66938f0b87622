#pragma once

#include "cases/conv/shape.hpp"

namespace nnbench {

/// The shape that every key of conv2d (rank 2) or conv3d (rank 3) describes, but for its layout.
/// Throws RequestError with the cause.
ConvShape read_conv_shape(Parameters parameters, int rank);

/// The keys of a shape in canonical spelling: one value where all axes agree. Output sizes are not used.
Parameters conv_parameters(const ConvShape& shape, int rank);

}  // namespace nnbench
