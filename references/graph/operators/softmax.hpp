#pragma once

#include "references/graph/lowering.hpp"

namespace nnbench::graph {

enum class SoftmaxResult { probabilities, logarithms, log_sum };

/// A graph that spells a softmax out lets a kernel round each part of it.
enum class Spelling {
    one_node,
    shifted,  ///< It subtracts the largest element first.
    unshifted,
};

/// Of a Softmax or LogSoftmax node.
Axes softmax_axes(const Lowering& lowering);

/// `log_sum` leaves the axes with a size of 1.
Operand softmax(Lowering& lowering, const Operand& x, const Axes& axes, SoftmaxResult result,
                Spelling spelling);

}  // namespace nnbench::graph
