#pragma once

#include <functional>
#include <span>
#include <vector>

#include "harness/core/random.hpp"
#include "harness/core/reference.hpp"

// Freivalds' check. Where an output is linear in an input, a weighted sum along one of its axes costs a small
// part of the whole, and on integer data it is exact.
namespace nnbench {

/// An output as [outer, length, inner]. The sums run along the middle axis.
struct OutputMatrix {
    Index outer = 1;
    Index length = 1;
    Index inner = 1;
};

/// Gives the `outer` × `inner` true sums, for `length` weights that are small integers.
using Projector = std::function<std::vector<double>(std::span<const double> weights)>;

/// For `Expected::find_mismatches`. No weight is zero, so a line with one wrong element always shows, and one
/// with several all but once in 2048. `project` is called at most once. `element` gives the true value at an
/// index of the output, and is called for the first lines that differ.
decltype(Expected::find_mismatches) projection_check(OutputMatrix shape, Noise noise, Projector project,
                                                     std::function<double(Index)> element);

}  // namespace nnbench
