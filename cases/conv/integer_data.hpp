#pragma once

#include "cases/capacity.hpp"

namespace nnbench {

/// What integer data for a convolution must survive, and what it is meant to expose.
struct IntegerRecipe {
    /// Two channels of each group may hold special values.
    enum class Special {
        none,
        wide,          ///< Odd values past 2048, in x for one channel and in w for the other.
        wide_swapped,  ///< The same with the roles exchanged.
        outliers,  ///< Products that overflow f16 and swamp a bf16 sum, and cancel between the two channels.
    };

    Capacity capacity;
    Special special = Special::none;
    bool survives_winograd = false;  ///< F(2x2,3x3), with its transformed operands rounded to the dtype.
    Index max_terms = max_index;     ///< Weights of a filter that are not zero.
    Index max_wide = 3071;           ///< The wider the values, the fewer taps have room for one.
    /// Where filters have no room for the whole reduction and are too few to share it, several trials do.
    Index trials = 1;
    Index trial = 0;
};

/// How many trials it takes for every tile of the reduction to have a weight in some filter. A tile is 16
/// channels, at one tap or, if `is_transformed`, at all taps of a plane.
Index conv_integer_trials(const Case& problem, const IntegerRecipe& recipe, bool is_transformed);

/// Inputs whose sums are exact in any order, and whose results the recipe's capacity holds. No x is zero, and
/// no w is unless the recipe has no room for the whole reduction.
Tensors conv_integer_inputs(const Case& problem, const IntegerRecipe& recipe, Noise noise);

}  // namespace nnbench
