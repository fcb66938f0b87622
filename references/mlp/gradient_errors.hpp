#pragma once

#include "references/mlp/propagation.hpp"

// How the errors of single samples add up in the sums over a batch.
namespace nnbench::mlp {

/// As `safety`, for kinks. One that falls on the other side changes deltas by its whole size.
inline constexpr double kink_safety = 6;

/// The error of a sum over the batch as a share of its terms' magnitudes, with room for the product, the loss
/// scale and its own rounding. A longer sum is held to the error of 2^20 terms: 0.8% in f32.
inline double batch_summation(Index terms, const Arithmetic& arithmetic) {
    return rules::Reduction(arithmetic.accumulator(), std::min(terms, Index{1} << 20) + 4).walk();
}

/// Adds one layer's errors to `totals`, and the squares of its kinks to `kinks`. Each term is also out by
/// `share` of itself. Samples may be equal, or drift together, so their errors are summed and not their
/// squares.
void add_linear_errors(const LayerValues& layer, const FactorErrors& errors, double share, Totals& totals,
                       Totals& kinks);

/// The bounds on the loss and gradients. `squares` sums the squares of independent errors, of which
/// `kink_safety` times the root is allowed. Each sum has up to `terms` terms that count.
Bounds stored_gradient_bounds(const Network& network, const std::vector<Expected>& outputs,
                              const Totals& linear, const Totals& squares, Index terms,
                              const Arithmetic& arithmetic);

}  // namespace nnbench::mlp
