#pragma once

#include "references/mlp/error.hpp"
#include "references/rules/contraction.hpp"

namespace nnbench::mlp {

/// 1 where the value is positive, and 0 elsewhere.
inline Array positive(const Array& values) {
    return (values > 0).cast<double>();
}

/// A matrix, with what the errors of its products depend on.
struct Matrix {
    /// Values below `flushed` may be flushed to zero.
    Matrix(Array values, double flushed)
        : matrix(std::move(values)),
          squares(matrix.square()),
          largest_square(squares.rowwise().maxCoeff()),
          flushed_squares((squares * positive(flushed * flushed - squares)).rowwise().sum()),
          // Adding a zero rounds nothing. Short sums keep their count, as room for emulated products.
          terms(std::min(static_cast<double>(matrix.cols()),
                         std::max(64.0, positive(squares).rowwise().sum().maxCoeff()))) {}

    Array matrix;
    Array squares;
    /// For each row.
    Array largest_square;
    Array flushed_squares;
    double terms;  ///< Of the longest sum.
};

/// How the roundings that a promise allows turn into errors.
class Arithmetic {
public:
    Arithmetic(const Case& problem, const Promise& promise);

    bool operator==(const Arithmetic&) const = default;

    /// Of the values that pass from layer to layer.
    [[nodiscard]] double step() const { return step_; }
    /// A share of each product.
    [[nodiscard]] double narrowing() const { return narrowing_; }
    [[nodiscard]] double flushed() const { return flushed_; }
    [[nodiscard]] const NumberFormat& accumulator() const { return formats_.accumulator; }
    /// What is left of a value once it has been stored and has entered the next product.
    [[nodiscard]] NumberFormat operands() const {
        return intersection(formats_.factors, formats_.intermediates);
    }
    [[nodiscard]] const NumberFormat& intermediates() const { return formats_.intermediates; }

    /// The variance of a value that may be subnormal within `margin` + `safety` · √`variance`. A flush loses
    /// the whole value, where a rounding loses less than half of its step on average, so it counts double.
    [[nodiscard]] double flush(double value, double margin, double variance) const {
        // Squares are compared, since a root costs more than all the rest.
        const double gap = std::abs(value) - flushed_ - margin;
        const double lost = choose(std::abs(value) < flushed_, value, flushed_);
        return choose(gap * std::abs(gap) < square(safety) * variance, square(2 * lost), 0);
    }

    /// The variance of a leak that is computed as 0.505·z + 0.495·|z|. Two constants and two products are
    /// rounded at half the size of z, though they cancel to a hundredth of it.
    [[nodiscard]] double cancelling_leak(double value) const { return square(sum_step_ * value); }

    /// The value is rounded `times` times to the intermediates, and may be flushed to zero.
    void store(double value, auto& error, int times = 1) const {
        error.add(times * square(step_ * value));
        error.add_drift(times * step_ / 2, value);
        error.add(flush(value, error.one_sided(value), error.widest_variance()));
    }

    /// Turns the error of `values` into that of matrix · `values`, but for the roundings of the sums. It
    /// returns `round(sum, error, element)`, which adds those as part of the caller's next pass.
    template <Pass pass>
    [[nodiscard]] auto multiply(const Matrix& factor, const Array& values, Error& errors) const {
        // Partial sums are a random walk, unless the terms are sorted by sign: that is the second part.
        const double walk = factor.terms * sum_step_ * sum_step_ / 4;
        const double each_term = walk * (2 + factor.terms / 64) + narrowing_ * narrowing_ / 2;
        errors.update<pass>(
            [&](auto& error, Element element) { error.add(each_term * square(values(element.at))); });
        errors.transform(factor.matrix, factor.squares);
        // Subnormal weights and products may be flushed.
        Eigen::ArrayXd peaks = Eigen::ArrayXd::Zero(values.cols());
        if (factor.flushed_squares.maxCoeff() > 0) peaks = values.square().colwise().maxCoeff();
        return [&factor, walk, drift = narrowing_ / 2 + factor.terms * sum_drift_,
                most_flushed = factor.terms * square(flushed_sum_), peaks = std::move(peaks),
                energies = Eigen::ArrayXd(values.square().colwise().sum())](double sum, auto& error,
                                                                            Element element) {
            const double products = factor.largest_square(element.unit) * energies(element.sample);
            error.add_drift(drift, sum);
            error.add(walk * square(sum) + choose(most_flushed < products, most_flushed, products) +
                      factor.flushed_squares(element.unit) * peaks(element.sample));
        };
    }

    /// The bias may be the first term of the sum, and so be part of every partial sum.
    [[nodiscard]] Eigen::ArrayXd bias_variance(const Eigen::ArrayXd& bias, double terms) const {
        return ((terms / 4 + 1) * sum_step_ * sum_step_ + narrowing_ * narrowing_ / 4) * bias.square();
    }

private:
    PromisedFormats formats_;
    double sum_step_;
    double step_;
    /// For each term. Matrix units truncate, and a serial sum of equal terms rounds the same way each time.
    double sum_drift_;
    double narrowing_ = 0;
    double flushed_;
    double flushed_sum_;
};

}  // namespace nnbench::mlp
