#pragma once

#include <string>

#include "harness/core/case.hpp"
#include "harness/core/reference.hpp"
#include "references/graph/instance.hpp"

// `problem.tensors` are the graph's inputs and then its outputs, in the graph's order and under any names.
// Each function throws RequestError if an index in the inputs is out of range.
namespace nnbench::graph {

Reference reference(const Instance& instance, const Case& problem, const Tensors& inputs);

/// The node on the way to an output at which the bounds grew the most against the values, as in
/// `node 3 (Softmax "scores")`.
std::string widest_node(const Instance& instance, const Case& problem, const Tensors& inputs,
                        const Promise& promise, std::size_t output);

/// The largest magnitudes that a kernel meets. Infinities that come from the graph's constants do not count.
struct Peaks {
    double result = 0;       ///< Of any node. Infinite if one overflows or is NaN.
    double partial_sum = 0;  ///< In any order.
    double integer = 0;      ///< Of the integer nodes that depend on an input, and of their sums.
};

/// If `instance.keeps_integers`, integer inputs make an exact trial when the inputs and `result` are exact in
/// the factors and the intermediates, and `partial_sum` in the accumulator.
Peaks peaks(const Instance& instance, const Case& problem, const Tensors& inputs);

}  // namespace nnbench::graph
