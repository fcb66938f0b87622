#pragma once

#include "references/graph/operator.hpp"

// Worst cases multiply by the root of the length of each sum that they pass through, and two such sums are
// too much for bf16. So errors are also followed with probes: copies of the evaluation in which every
// rounding is replaced by noise. They keep every correlation between errors. docs/graph-bounds.md derives the
// sizes.
namespace nnbench::graph {

inline constexpr Index probe_count = 8;

/// The values of one step in each probe. Empty means that they are the true values.
using Probes = std::vector<Array>;

/// What one step adds to the errors of its operands.
struct Disturbance {
    Numbers values;
    Numbers arithmetic;  ///< The bound on the step's arithmetic. Empty if that is exact.
    Numbers rounding;    ///< The bound on storing the result. Empty if it is not rounded.
    NumberFormat accumulator;
    NumberFormat held;  ///< The coarsest format that the result passes through.
    std::vector<Array> addends;
    Array shared;  ///< The part of `arithmetic` that has one sign in many elements. It may be empty.
};

/// `serial` counts the disturbances of an evaluation.
void disturb(Probes& probes, const Disturbance& disturbance, Index serial);

/// A bound on how far the errors that the probes follow move the value at `position`.
double probed_error(const Probes& probes, Index position, double value);

}  // namespace nnbench::graph
