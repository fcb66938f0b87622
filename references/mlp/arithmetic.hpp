#pragma once

#include "references/mlp/error.hpp"
#include "references/rules/contraction.hpp"

namespace nnbench::mlp {

/// 1 where the value is positive, and 0 elsewhere.
inline Array positive(const Array& values) {
    return slope(Activation::relu, values);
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

    /// The variance of values that may be subnormal within their `bound`. A flush loses the whole value,
    /// where a rounding loses less than half of its step on average, so it counts double. Like the next, it
    /// is an expression that refers to its arguments: a pass over the arrays costs more than the arithmetic.
    [[nodiscard]] auto flush(const Array& values, const Array& bound) const {
        return (values.abs() < flushed_ + bound).select((2 * values.abs().min(flushed_)).square(), 0.0);
    }

    /// The variance of a leak that is computed as 0.505·z + 0.495·|z|. Two constants and two products are
    /// rounded at half the size of z, though they cancel to a hundredth of it.
    [[nodiscard]] auto cancelling_leak(const Array& values) const { return (sum_step_ * values).square(); }

    /// The values are rounded `times` times to the intermediates, and may be flushed to zero.
    void store(const Array& values, Error& error, int times = 1) const {
        error.add(times * step_ * step_ * values.square());
        error.add_drift(times * step_ / 2, values);
        error.add(flush(values, error.bound(values)));
    }

    /// Turns the error of `values` into that of `sums` = matrix · `values`.
    void multiply(const Matrix& factor, const Array& values, const Array& sums, Error& error) const {
        // Partial sums are a random walk, unless the terms are sorted by sign: that is the second part.
        const double walk = factor.terms * sum_step_ * sum_step_ / 4;
        const double each_term = walk * (2 + factor.terms / 64) + narrowing_ * narrowing_ / 2;
        const auto energy = values.square();
        error.add(each_term * energy);
        error.transform(factor.matrix, factor.squares);
        error.add_drift(narrowing_ / 2 + factor.terms * sum_drift_, sums);
        // Subnormal weights and products may be flushed.
        const Array products = product(factor.largest_square, energy.colwise().sum());
        const auto fresh = walk * sums.square() + products.min(factor.terms * flushed_sum_ * flushed_sum_);
        if (factor.flushed_squares.maxCoeff() > 0) {
            error.add(fresh + product(factor.flushed_squares, energy.colwise().maxCoeff()));
        } else {
            error.add(fresh);
        }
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
