#pragma once

#include "references/graph/operators/folds.hpp"

namespace nnbench::graph {

/// Of one of ONNX's Reduce nodes.
Axes reduced_axes(const Lowering& lowering);

// These leave the axes with a size of 1.
Operand reduce(Lowering& lowering, const Operand& x, const Axes& axes, Combine combine);
Operand sum_over(Lowering& lowering, const Operand& x, const Axes& axes);
Operand mean_over(Lowering& lowering, const Operand& x, const Axes& axes);

}  // namespace nnbench::graph
