#pragma once

#include <set>

#include "references/graph/graph.hpp"

namespace nnbench::graph {

/// The steps that compute the outputs.
struct Program;

/// What the graph does with an input, for those who make its data.
struct InputUse {
    enum class Role {
        data,
        weight,  ///< The right factor of a product, or a convolution's filter.
        bias,    ///< Added by a product or a norm, or added to something larger than itself.
        scale,   ///< A norm's gain, or a factor of something larger than itself.
    };

    Role role = Role::data;
    Index fan_in = 1;  ///< For a weight, the terms in each of its sums.
    /// It reaches a root, a logarithm or a variance, and nothing on the way makes it positive.
    bool must_be_positive = false;
    /// The same of a divisor, which it keeps from zero as long as it has one sign.
    bool divides = false;
    Index index_limit = 0;  ///< If it holds indices, they must lie below this.
};

/// Above a limit that is not negative, below one that is not positive, or on the side of either where 0 is.
enum class ThresholdSide { above, below, within };

/// A graph whose axes have sizes. It is cheap to copy.
struct Instance {
    std::vector<Shape> input_shapes;
    std::vector<Shape> output_shapes;
    std::vector<InputUse> uses;  ///< For each input.
    double product_flops = 0;    ///< Of matrix products and convolutions: 2 for each term.
    double other_flops = 0;
    Index longest_sum = 1;
    Index largest_tensor = 0;  ///< In elements, among the results of all nodes.
    Index working_bytes = 0;   ///< The most that an evaluation with bounds holds at one time.
    /// Whether every node makes integers of integers, so that an exact trial is possible.
    bool keeps_integers = false;
    std::set<ThresholdSide> threshold_sides;  ///< Those that some clamp or comparison has.
    std::shared_ptr<const Program> program;
};

/// `sizes` has each of `graph.axes`. Throws RequestError, which names the node, if the shapes do not fit
/// or pass a limit.
Instance bind_axes(const Graph& graph, const std::map<std::string, Index, std::less<>>& sizes);

}  // namespace nnbench::graph
