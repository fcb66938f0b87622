#include "harness/verify/constant_guard.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

namespace nnbench {
namespace {

/// Fewer elements than this may lie within each other's bounds by chance.
constexpr Index enough_to_differ = 8;

struct OutputSpread {
    InputRange passing;  ///< The constants that are within every element's bound.
    /// Of the expected values. Those that differ only by the rounding of f64 count as equal.
    bool is_constant = false;
    bool is_undefined = false;
};

bool is_empty(const InputRange& range) {
    return range.low > range.high;
}

OutputSpread spread_of(std::span<const double> values, std::span<const float> bounds) {
    OutputSpread spread;
    double lowest = HUGE_VAL;
    double highest = -HUGE_VAL;
    for (std::size_t at = 0; at < values.size() && !is_empty(spread.passing); ++at) {
        if (std::isnan(values[at])) continue;
        const double bound = bounds.empty() || std::isinf(values[at]) ? 0 : bounds[at];
        spread.passing = {std::max(spread.passing.low, values[at] - bound),
                          std::min(spread.passing.high, values[at] + bound)};
        lowest = std::min(lowest, values[at]);
        highest = std::max(highest, values[at]);
    }
    spread.is_undefined = lowest > highest;
    spread.is_constant = !(highest - lowest > 1e-12 * std::max(std::abs(highest), 1.0));
    return spread;
}

}  // namespace

void ConstantGuard::add_trial(Expectation& expectation, const Promise& promise) {
    ++trials_;
    for (std::size_t output = 0; output < expectation.outputs().size(); ++output) {
        const Expected& expected = expectation.outputs()[output];
        if (refuse_constants_.contains(expected.tensor)) continue;
        const OutputSpread spread = spread_of(expected.values, expectation.bounds_of(output, promise));
        if (is_empty(spread.passing)) {
            refuse_constants_.insert(expected.tensor);
            continue;
        }
        InputRange& passing = passing_[expected.tensor];
        passing = {std::max(passing.low, spread.passing.low), std::min(passing.high, spread.passing.high)};
        const double first =
            first_values_.try_emplace(expected.tensor, expected.values.front()).first->second;
        const bool never_changes = trials_ > 1 && first == expected.values.front();
        if (expectation.trial().kind != Trial::Kind::real || reason_) continue;

        // A single value can differ only between trials, and a user's inputs are the only trial.
        const bool is_one_value = spread.is_constant || std::ssize(expected.values) < enough_to_differ;
        const bool admits_zeros = spread.passing.contains(0);
        if (is_one_value && !spread.is_undefined && (trials_ == 1 ? !admits_zeros : is_empty(passing)))
            continue;
        if (spread.is_undefined) {
            reason_ = fmt::format("cannot be checked: {} is NaN; give the inputs a domain", expected.tensor);
        } else if (spread.is_constant && (std::ssize(expected.values) > 1 || never_changes)) {
            reason_ = fmt::format("cannot be checked: {} is {:g} throughout, so a constant would pass",
                                  expected.tensor, expected.values.front());
        } else {
            reason_ = fmt::format("cannot be checked: {} in {} would pass, since the bounds grow at {}",
                                  admits_zeros ? "zeros" : "a constant", expected.tensor,
                                  expectation.reference().where_bounds_grew(promise, output));
        }
    }
}

}  // namespace nnbench
