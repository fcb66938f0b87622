#pragma once

#include "harness/core/shape_space.hpp"

namespace nnbench::norm {

const ShapeSpace& layer_space();
const ShapeSpace& group_space();

}  // namespace nnbench::norm
