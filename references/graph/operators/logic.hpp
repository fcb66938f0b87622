#pragma once

#include "references/graph/lowering.hpp"

namespace nnbench::graph {

Operand is_at_most(Lowering& lowering, const Operand& x, const Operand& limit);
Operand choose(Lowering& lowering, const Operand& condition, const Operand& then, const Operand& otherwise);

}  // namespace nnbench::graph
