#pragma once

#include "references/attention/row_list.hpp"

namespace nnbench::attention {

/// A key's weight is exp(score − the row's maximum). No format flushes a weight above this.
inline constexpr double faint_weight = 2 * format_of(DType::f16).smallest_normal;

/// What the bounds need to know of one row's softmax.
struct Softmax {
    double maximum = 0;
    double largest_score = 0;  ///< In magnitude.
    double total = 0;          ///< Of the weights.
    double faint_share = 0;    ///< Of the total, in weights below `faint_weight`.
};

/// All that the reference keeps for its bounds.
struct Solution {
    Shape shape;
    RowList rows;
    const Tensors* inputs;
    std::vector<Softmax> softmax;  ///< For each checked row.
    HostArray<float> magnitudes;   ///< Σ p·|v|, for each checked element of `o`.
};

/// Of `o` and `lse`.
Bounds error_bounds(const Case& problem, const Solution& solution, const Promise& promise,
                    const std::vector<Expected>& outputs);

}  // namespace nnbench::attention
