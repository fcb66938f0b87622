#pragma once

#include "harness/core/case.hpp"
#include "references/graph/instance.hpp"

namespace nnbench::graph {

/// A limit of a clamp or a comparison, and the range of the finite values that it met.
struct Threshold {
    double limit = 0;  ///< NaN if the node has no finite one.
    InputRange values;
};

/// How far some inputs take a graph's values.
struct ThresholdReach {
    /// Two for each node: its least limit and its greatest.
    std::vector<Threshold> thresholds;
    /// The elements of the outputs that are NaN, or that change if every value past a kernel's formats
    /// becomes infinite. An overflow that a clamp or a selection absorbs spoils none.
    Index spoiled = 0;
};

/// For a kernel that may store each node's result in `stored`, and does the rest in `sums`. Throws
/// RequestError if an index is out of range.
ThresholdReach reach_thresholds(const Instance& instance, const Case& problem, const Tensors& inputs,
                                const NumberFormat& stored, const NumberFormat& sums);

}  // namespace nnbench::graph
