#pragma once

#include "references/graph/lowering.hpp"

namespace nnbench::graph {

/// Sums of products of the elements of two tensors.
using Bilinear = std::function<Array(Numbers left, Numbers right)>;

struct ContractionSize {
    Shape shape;
    Index terms = 0;  ///< Of the longest sum.
    double flops = 0;
};

Operand contract(Lowering& lowering, const Operand& left, const Operand& right, const ContractionSize& size,
                 Bilinear products);

/// Whether a factor that is a single matrix counts as a weight.
enum class FactorRoles { inferred, data };

/// NumPy's matmul of tensors whose rank is at least 2.
Operand multiply_batches(Lowering& lowering, const Operand& left, const Operand& right,
                         FactorRoles roles = FactorRoles::inferred);

}  // namespace nnbench::graph
