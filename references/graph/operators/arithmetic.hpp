#pragma once

#include "references/graph/lowering.hpp"

namespace nnbench::graph {

Operand add(Lowering& lowering, const Operand& x, const Operand& y);
Operand subtract(Lowering& lowering, const Operand& x, const Operand& y);
Operand multiply(Lowering& lowering, const Operand& x, const Operand& y);
Operand divide(Lowering& lowering, const Operand& x, const Operand& y);
Operand scale(Lowering& lowering, const Operand& x, double factor);
Operand maximum(Lowering& lowering, const Operand& x, const Operand& y);
Operand minimum(Lowering& lowering, const Operand& x, const Operand& y);
Operand magnitude(Lowering& lowering, const Operand& x);
Operand square(Lowering& lowering, const Operand& x);
Operand square_root(Lowering& lowering, const Operand& x);
Operand logarithm(Lowering& lowering, const Operand& x);

/// `sum`, which has `terms` terms, plus a bias that a kernel may add before any of them or after rounding it.
Operand add_bias(Lowering& lowering, const Operand& sum, const Operand& bias, Index terms);

}  // namespace nnbench::graph
