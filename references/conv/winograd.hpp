#pragma once

#include <vector>

#include "references/conv/shape.hpp"

namespace nnbench {

/// All of y in f64, by Winograd's F(2x2,3x3) on height and width, and a plain sum over depth. It shares no
/// arithmetic with the direct reference, which it checks. Throws std::invalid_argument unless the shape
/// suits.
std::vector<double> winograd_convolution(const ConvShape& shape, const Tensors& inputs);

}  // namespace nnbench
