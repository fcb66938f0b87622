#pragma once

#include "references/conv/shape.hpp"

namespace nnbench {

/// Counts the products with padding, and the elements that are in no other product. It may count too many,
/// and never too few. The case must have its tensors and its FLOPs.
void set_skippable_work(Case& problem, const ConvShape& shape);

}  // namespace nnbench
