#pragma once

#include "references/rules/bounded.hpp"

namespace nnbench::rules {

/// A sum of `terms` values in any order. Adding a zero rounds nothing, so zeros need not be counted.
class Reduction {
public:
    /// `serial_terms` is the most that a right kernel adds one by one. Where that is so many that `drift`
    /// would hide faults, an operation may hold kernels to fewer.
    Reduction(const NumberFormat& accumulator, Index terms, Index serial_terms)
        : walk_(accumulator.step() * steps(static_cast<double>(terms))),
          drift_(accumulator.step() * static_cast<double>(std::min(terms, serial_terms)) / 2),
          flushed_(accumulator.smallest_normal * static_cast<double>(terms)) {}
    Reduction(const NumberFormat& accumulator, Index terms) : Reduction(accumulator, terms, terms) {}

    /// A share of the largest partial sum. The worst case, a full step at each addition, is far too loose for
    /// long sums. This is a random walk, plus hardware that truncates once for each block of products.
    [[nodiscard]] double walk() const { return walk_; }
    /// A share of the sum itself. Where terms share a sign their roundings can too, as with constant data.
    [[nodiscard]] double drift() const { return drift_; }
    /// Any term or partial sum may be subnormal.
    [[nodiscard]] double flushed() const { return flushed_; }

    /// `total` holds the sum of the terms and that of their errors. `magnitudes` is at least Σ|term|.
    template <typename Values>
    [[nodiscard]] Bounded<Values> sum(const Bounded<Values>& total, const Values& magnitudes) const {
        const Values size = each::abs(total.value);
        // No partial sum exceeds that of all the terms of one sign.
        return {total.value, total.error + walk_ * (magnitudes + size) / 2 + drift_ * size + flushed_};
    }

    /// A bias may be the first term, and so be part of every partial sum. It must be counted in `terms`.
    template <typename Values>
    [[nodiscard]] Bounded<Values> with_bias(const Bounded<Values>& total, const Values& bias) const {
        return {total.value + bias, total.error + (walk_ + drift_) * each::abs(bias)};
    }

private:
    static double steps(double terms) { return std::min(terms, 2 * std::sqrt(terms) + terms / 16); }

    double walk_;
    double drift_;
    double flushed_;
};

}  // namespace nnbench::rules
