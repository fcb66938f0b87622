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
    spread.is_constant = !(highest - lowest > largest_residue * std::max(std::abs(highest), 1.0));
    return spread;
}

std::string undefined(const std::string& place) {
    return fmt::format("cannot be checked: {} is NaN; give the inputs a domain", place);
}

std::string hidden(std::string_view values, const std::string& place, const std::string& node) {
    return fmt::format("cannot be checked: {} in {} would pass, since the bounds grow at {}", values, place,
                       node);
}

/// A timed run is checked on the real-valued data alone.
bool hides_all_work(Expectation& expectation, const Promise& promise) {
    bool has_values = false;
    for (std::size_t output = 0; output < expectation.outputs().size(); ++output) {
        if (!expectation.admits_zeros(output, promise)) return false;
        const HostArray<double>& values = expectation.outputs()[output].values;
        has_values = has_values ||
                     (std::ssize(values) >= enough_to_differ && std::ranges::any_of(values, [](double value) {
                          return std::abs(value) > largest_residue;
                      }));
    }
    return has_values;
}

}  // namespace

void ConstantGuard::add_trial(Expectation& expectation, const Promise& promise) {
    ++trials_;
    follow_outputs(expectation, promise);
    follow_slices(expectation, promise);
    if (expectation.trial().kind != Trial::Kind::real || reason_ || !hides_all_work(expectation, promise))
        return;
    why_untimeable_ =
        fmt::format("cannot be timed: zeros would pass on the timed data, since the bounds grow at {}",
                    expectation.reference().where_bounds_grew(promise, 0));
}

void ConstantGuard::follow_slices(Expectation& expectation, const Promise& promise) {
    for (std::size_t output = 0; output < expectation.outputs().size(); ++output) {
        const Expected& expected = expectation.outputs()[output];
        if (output == slices_.size()) slices_.emplace_back(expectation.problem().tensor(expected.tensor));
        slices_[output].add_trial(expected.values, expectation.bounds_of(output, promise));
        if (expectation.trial().kind != Trial::Kind::real || reason_) continue;
        if (const auto found = slices_[output].unchecked()) {
            reason_ = found->is_undefined
                          ? undefined(found->place)
                          : hidden("zeros", found->place,
                                   expectation.reference().where_bounds_grew(promise, output));
        }
    }
}

void ConstantGuard::follow_outputs(Expectation& expectation, const Promise& promise) {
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
            reason_ = undefined(expected.tensor);
        } else if (spread.is_constant && (std::ssize(expected.values) > 1 || never_changes)) {
            reason_ = fmt::format("cannot be checked: {} is {:g} throughout, so a constant would pass",
                                  expected.tensor, expected.values.front());
        } else {
            reason_ = hidden(admits_zeros ? "zeros" : "a constant", expected.tensor,
                             expectation.reference().where_bounds_grew(promise, output));
        }
    }
}

}  // namespace nnbench
