#pragma once

#include "references/conv/shape.hpp"

namespace nnbench {

/// Counts the products with padding, and the inputs and weights that no output reads. It may count too many,
/// and never too few. The case must have its tensors and its FLOPs.
void set_skippable_work(Case& problem, const ConvShape& shape);

}  // namespace nnbench
