#pragma once

#include "cases/graph/signature.hpp"
#include "harness/core/random.hpp"

namespace nnbench::graph {

/// What the inputs that are no weights hold. Weights keep each layer's signal near 1, except in `tails`.
enum class DataPattern {
    real,
    /// A few outliers at the ends of axes, among values near zero, so that the ends of every sum show.
    ends,
    /// The same among large negative values, for sums of exponentials and of what saturates.
    peaks,
    /// The last place along each axis outweighs all the others, so that it still does some layers later.
    tails,
    sparse,       ///< One term in 13, so that a lost tile of a long sum shows.
    positive,     ///< Long sums of one sign.
    wide,         ///< Up to ±100, where an exponential overflows unless care is taken.
    tiny,         ///< Variances near a usual epsilon. Biases are as small.
    large_mean,   ///< Cancellation.
    ties,         ///< −1, 0 and 1: kinks, equal maxima and constant rows.
    negative,     ///< As `real`, with the inputs that are divisors negated.
    mixed_signs,  ///< The same with either sign.
    thresholds,   ///< As `real`, at the scales and with the signs that take values past the graph's clamps.
    /// As `real`, with integers of any size that does not overflow, where they have no domain.
    large_integers,
};

/// `scale` multiplies the pattern's values: of `large_integers`, only the integers.
Tensors draw_reals(const Signature& signature, const Instance& instance, const Case& problem,
                   DataPattern pattern, double scale, Noise noise);

struct InputScale {
    double factor = 1;  ///< For truth values, on the share that is true.
    int sign = 0;       ///< 1 or −1 if all values have it.

    bool operator==(const InputScale&) const = default;
};

/// `real`, with a scale for each input. A value that leaves its domain or its dtype stays at the end of it.
Tensors draw_scaled(const Signature& signature, const Instance& instance, const Case& problem,
                    std::span<const InputScale> scales, Noise noise);

struct IntegerRecipe {
    Index first_amplitude = 1;  ///< Of the first floating-point input.
    Index amplitude = 1;
    double density = 1;  ///< The share that is not zero.
};

/// Every floating-point input's range must hold an integer.
Tensors draw_integers(const Signature& signature, const Instance& instance, const Case& problem,
                      const IntegerRecipe& recipe, Noise noise);

}  // namespace nnbench::graph
