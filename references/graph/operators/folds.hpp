#pragma once

#include "references/graph/operators/windows.hpp"

namespace nnbench::graph {

/// A longer serial sum stalls, and a bound that allows that would pass a lost part of it.
inline constexpr Index longest_serial_sum = Index{1} << 18;

enum class Combine { sum, product, maximum, minimum };

/// Which elements of a tensor go into each element of a result.
struct Grouping {
    std::function<Array(Numbers values, Combine combine)> fold;
    Shape shape;
    Index terms = 1;  ///< In the largest group.
    double flops = 0;
};

Grouping by_windows(const Shape& shape, const std::vector<Window>& windows);
/// Each element with those before it along `axis`.
Grouping by_prefixes(const Shape& shape, Index axis, bool is_exclusive, bool is_reversed);

Operand fold(Lowering& lowering, const Operand& x, const Grouping& grouping, Combine combine);

}  // namespace nnbench::graph
