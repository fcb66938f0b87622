#pragma once

#include "harness/core/shape_space.hpp"

namespace nnbench::attention {

const ShapeSpace& shape_space();

}  // namespace nnbench::attention
