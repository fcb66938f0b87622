#pragma once

#include "cases/capacity.hpp"

// Inputs whose sums are exact in any order, and whose results the outputs hold. Where a whole sum has no
// room, the factor with more lines is thinned, and its lines share the terms out.
namespace nnbench::matmul {

/// What the first and the last term of each sum hold.
enum class EndTerms {
    ordinary,
    wide,      ///< Odd values with many bits: in a for the first, and in b for the last.
    outliers,  ///< Products that overflow f16, and cancel.
};

/// Whether the capacity has room for them, and they would show more than ordinary terms.
bool suits(EndTerms ends, const Case& problem, const Capacity& capacity);

/// How many trials it takes for each 16 terms to count in some output.
Index integer_trials(const Case& problem, const Capacity& capacity);

/// The inputs of trial `number` of a series of `trials`.
Tensors integer_inputs(const Case& problem, const Capacity& capacity, EndTerms ends, Noise noise,
                       Index number = 0, Index trials = 1);

}  // namespace nnbench::matmul
