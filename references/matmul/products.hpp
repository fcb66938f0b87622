#pragma once

#include <span>
#include <vector>

#include "harness/core/reference.hpp"
#include "references/matmul/shape.hpp"

namespace nnbench::matmul {

/// A case's tensors. The map that holds them may move, but they stay where they are.
struct Inputs {
    Shape shape;
    const HostTensor* a = nullptr;
    const HostTensor* b = nullptr;
    const HostTensor* bias = nullptr;

    [[nodiscard]] double bias_at(Index column) const { return bias != nullptr ? (*bias)[column] : 0; }
};

/// a·b + bias, for these elements of c.
HostArray<double> affine_values(const Inputs& inputs, const std::vector<IndexRange>& ranges);
/// The same for one.
double affine_value(const Inputs& inputs, Index element);
/// The same times a weight for each column, summed over each row.
std::vector<double> weighted_rows(const Inputs& inputs, std::span<const double> weights);

}  // namespace nnbench::matmul
