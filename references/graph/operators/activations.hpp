#pragma once

#include "references/graph/lowering.hpp"

namespace nnbench::graph {

Operand hyperbolic_tangent(Lowering& lowering, const Operand& x);

}  // namespace nnbench::graph
