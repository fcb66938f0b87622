#pragma once

#include "cases/graph/valid_sizes.hpp"

namespace nnbench::graph {

/// Estimates `ShapeSpace::cost`. A search asks for it far too often to infer the graph's shapes each time, so
/// each node's work is taken as a product of powers of the keys.
class CostModel {
public:
    CostModel(const Signature& signature, const ValidSizes& valid);

    [[nodiscard]] double seconds(const Sizes& sizes) const;

private:
    /// By the power of each key.
    std::map<std::vector<int>, double> coefficients_;
};

}  // namespace nnbench::graph
