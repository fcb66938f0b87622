#pragma once

#include <vector>

#include "references/mlp/model.hpp"

namespace nnbench::mlp {

/// Errors of a whole step each are summed in quadrature, and the root is multiplied by this. A truncation's
/// root mean square is 0.42 steps, so it makes 7 deviations, and 14 for rounding to nearest.
inline constexpr double safety = 3;

/// The error of an array of values, and the rules that carry it through a network. docs/mlp.md derives them.
class Error {
public:
    /// Of exact values. Without `follows_correlation`, the errors of different units are taken to be
    /// independent.
    Error(const Array& values, bool follows_correlation);

    /// A cause that is independent of all others.
    void add(const auto& variance) {
        variance_ += variance;
        if (!probes_.empty()) add_to_probes(variance.sqrt());
    }
    /// One-sided rounding takes this share of each value. It has one sign, so a sum does not average it.
    void add_drift(double share, const Array& values);
    void scale(const Array& gain);
    /// The error of matrix · values, given the matrix's `squares` too.
    void transform(const Array& matrix, const Array& squares);
    /// The outputs' error becomes the residuals'. Their drift is no share of those, so it goes on as a shift.
    void turn_back(const Array& outputs, const Array& output_bound);

    [[nodiscard]] double drift() const { return drift_; }
    [[nodiscard]] Array bound(const Array& values) const;

private:
    void add_to_probes(const Array& size);

    /// The sum of the squares of the causes.
    Array variance_;
    double drift_ = 0;
    /// Draws of the error, with a random sign for each cause. They pass through the true weights, and so keep
    /// the correlations that `variance_` loses.
    std::vector<Array> probes_;
    /// The drift of the forward pass, with its sign. Without probes, only the backward pass carries it.
    Array shift_;
    bool is_backward_ = false;
    Index signs_drawn_ = 0;
};

}  // namespace nnbench::mlp
