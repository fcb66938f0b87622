#pragma once

#include <algorithm>
#include <cmath>

#include "harness/core/case.hpp"
#include "harness/core/random.hpp"

// What the test data of sums of products is made of. A branch on a random sign would cost most of the time.
namespace nnbench {

/// Each trial costs a reference, so only these cases get the ones aimed at a single kind of fault.
inline bool is_small_product(const Case& problem) {
    return problem.flops <= 0x1p31 && problem.largest_tensor() <= Index{1} << 22;
}

/// A magnitude from 1/8 to 1. It is never zero, so every product counts.
inline double signed_value(Noise noise, Index index, double positive_share) {
    const double draw = noise.uniform(index, positive_share - 1, positive_share);
    return std::copysign(0.125, draw) +
           0.875 * draw / (0.5 + std::copysign(1.0, draw) * (positive_share - 0.5));
}

/// A magnitude from `low` to `high`, with either sign.
inline Index signed_integer(Noise noise, Index index, Index low, Index high) {
    const Index choice = noise.integer(index, 2 * low, 2 * high + 1);
    return (choice >> 1) * (1 - 2 * (choice & 1));
}

/// How many products of magnitude up to `product`, with random signs, have sums within `range`. By
/// Hoeffding's inequality a sum is past 8·√count·product with a probability below 3e-14.
inline Index exact_terms(Index range, Index product) {
    const Index steps = range / product;
    return std::max(steps, (steps / 8) * (steps / 8));
}

/// The reverse: how large each of `terms` products may be.
inline Index exact_product(Index range, Index terms) {
    return range / std::min(terms, 8 * static_cast<Index>(std::ceil(std::sqrt(static_cast<double>(terms)))));
}

}  // namespace nnbench
