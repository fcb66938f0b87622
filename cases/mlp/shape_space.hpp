#pragma once

#include "harness/core/shape_space.hpp"

namespace nnbench::mlp {

const ShapeSpace& shape_space(bool is_training);

}  // namespace nnbench::mlp
