#pragma once

#include "references/rules/reduction.hpp"

namespace nnbench::rules {

/// What happens to the elements of a tensor on their way into a product.
struct Factor {
    constexpr Factor(const Promise& promise, DType dtype)
        : format(formats_of(promise, dtype).factors), narrowing(rules::narrowing(format_of(dtype), format)) {}

    NumberFormat format;
    double narrowing;  ///< A share of each element.
};

/// What the bound on a dot product needs to know of one vector. With it, each element of a matrix product
/// takes constant time.
struct Magnitudes {
    Index terms = 0;  ///< Elements that are not zero.
    double sum = 0;
    double largest = 0;
    double norm = 0;
    double subnormal_norm = 0;  ///< Of the elements that may be flushed to zero.

    /// `values` is any range of numbers.
    static Magnitudes of(const auto& values, const Factor& factor) {
        Magnitudes found;
        for (const double value : values) {
            const double size = std::abs(value);
            found.terms += size > 0;
            found.sum += size;
            found.largest = std::max(found.largest, size);
            found.norm += size * size;
            found.subnormal_norm += size < factor.format.smallest_normal ? size * size : 0;
        }
        found.norm = std::sqrt(found.norm);
        found.subnormal_norm = std::sqrt(found.subnormal_norm);
        return found;
    }
};

/// A sum of `terms` products of the elements of two tensors.
class Contraction : public Reduction {
public:
    Contraction(const Promise& promise, DType left, DType right, Index terms, Index serial_terms)
        : Reduction(formats_of(promise, left).accumulator, terms, serial_terms),
          narrowing_(Factor(promise, left).narrowing + Factor(promise, right).narrowing) {}
    Contraction(const Promise& promise, DType left, DType right, Index terms)
        : Contraction(promise, left, right, terms, terms) {}

    /// A share of each product.
    [[nodiscard]] double narrowing() const { return narrowing_; }

    /// `magnitudes` is at least Σ|a·b|. `total.error` is what the factors' own errors come to, flushed
    /// subnormals included: Σ error(a)·reach(b) + Σ |a|·error(b).
    template <typename Values>
    [[nodiscard]] Bounded<Values> dot(const Bounded<Values>& total, const Values& magnitudes) const {
        return sum<Values>({total.value, total.error + narrowing_ * magnitudes}, magnitudes);
    }

    /// Of two vectors of inputs, whose dot product is `value`.
    [[nodiscard]] Bounded<> dot(double value, const Magnitudes& a, const Magnitudes& b) const {
        // Cauchy-Schwarz, and Hölder for sparse vectors.
        const double magnitudes = std::min({a.norm * b.norm, a.sum * b.largest, a.largest * b.sum});
        return dot<double>({value, a.subnormal_norm * b.norm + a.norm * b.subnormal_norm}, magnitudes);
    }

private:
    double narrowing_;
};

}  // namespace nnbench::rules
