#pragma once

#include <array>
#include <cmath>
#include <vector>

#include "harness/core/random.hpp"
#include "references/mlp/model.hpp"

namespace nnbench::mlp {

/// Errors of a whole step each are summed in quadrature, and the root is multiplied by this. A truncation's
/// root mean square is 0.42 steps, so it makes 7 deviations, and 14 for rounding to nearest.
inline constexpr double safety = 3;
/// A deviation that is estimated from this many draws is exceeded sevenfold once in 10,000 times.
inline constexpr std::size_t probe_count = 8;

enum class Pass { forward, backward };

/// The error of one value, and the rules that carry it through a layer. docs/mlp.md derives them.
template <Pass pass, bool has_probes>
struct ValueError {
    static constexpr bool has_shift = has_probes || pass == Pass::backward;

    /// A cause that is independent of all others.
    void add(double cause) {
        variance += cause;
        if constexpr (has_probes) {
            for (std::uint64_t signs = Noise(0).bits(draw); double& probe : probes) {
                probe += std::sqrt(cause) * (2 * static_cast<double>(signs & 1) - 1);
                signs >>= 1;
            }
            draw += draw_step;
        }
    }

    /// One-sided rounding takes this share of the value. It has one sign, so a sum does not average it.
    void add_drift(double share, double value) {
        drift += share;
        if (has_probes && pass == Pass::forward) shift += share * value;
    }

    void scale(double gain) {
        variance *= square(gain);
        shift *= gain;
        for (double& probe : probes) probe *= gain;
    }

    [[nodiscard]] double one_sided(double value) const {
        const double drifted = drift * std::abs(value);
        if (pass == Pass::backward) return drifted + std::abs(shift);
        return has_probes ? std::max(drifted, std::abs(shift)) : drifted;
    }

    [[nodiscard]] double widest_variance() const {
        double squares = 0;
        for (const double probe : probes) squares += square(probe);
        return has_probes ? std::max(variance, squares / probe_count) : variance;
    }

    [[nodiscard]] double bound(double value) const {
        return one_sided(value) + safety * std::sqrt(widest_variance());
    }

    /// The sum of the squares of the causes.
    double variance = 0;
    double drift = 0;
    /// The drift of the forward pass, with its sign. Without probes, only the backward pass carries it.
    double shift = 0;
    /// Draws of the error, with a random sign for each cause. They pass through the true weights, and so keep
    /// the correlations that `variance` loses.
    std::array<double, has_probes ? probe_count : 0> probes{};
    /// Where the next cause finds its signs, and how much further the one after it does.
    Index draw = 0;
    Index draw_step = 0;
};

/// A `ValueError` for each of an array of values.
class Error {
public:
    /// Of exact values. Without `follows_correlation`, the errors of different units are taken to be
    /// independent.
    Error(const Array& values, bool follows_correlation);

    /// Calls each `step(error, element)` in turn, in one pass. All elements must get the same drift and the
    /// same number of causes.
    template <Pass pass>
    void update(const auto&... steps) {
        if (probes_.empty()) return update_as<ValueError<pass, false>>(steps...);
        update_as<ValueError<pass, true>>(steps...);
    }
    /// The error of matrix · values, given the matrix's `squares` too.
    void transform(const Array& matrix, const Array& squares);
    /// The outputs' error becomes the residuals'. Their drift is no share of those, so it goes on as a shift.
    void turn_back(const Array& outputs, const Array& output_bound);

private:
    template <typename Value>
    void update_as(const auto&... steps) {
        const auto apply = [&](Element element) {
            const Index at = element.at;
            Value error{.variance = variance_(at),
                        .drift = drift_,
                        .draw = signs_drawn_ + at,
                        .draw_step = variance_.size()};
            if (Value::has_shift) error.shift = shift_(at);
            for (std::size_t probe = 0; double& value : error.probes) value = probes_[probe++](at);
            (steps(error, element), ...);
            variance_(at) = error.variance;
            if (Value::has_shift) shift_(at) = error.shift;
            for (std::size_t probe = 0; const double value : error.probes) probes_[probe++](at) = value;
            return error;
        };
        const Index units = variance_.rows();
        const Index sample = variance_.cols() - 1;
        for_each_element(units, sample, apply);
        // The last sample is kept out of the vectorised loop, to hand on what all elements share.
        Value last;
        for (Index unit = 0; unit < units; ++unit) last = apply({unit, sample, sample * units + unit});
        drift_ = last.drift;
        signs_drawn_ = last.draw - (variance_.size() - 1);
    }

    Array variance_;
    double drift_ = 0;
    Array shift_;
    std::vector<Array> probes_;
    Index signs_drawn_ = 0;
};

}  // namespace nnbench::mlp
