#include "references/graph/thresholds.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <ranges>

#include "references/graph/evaluation.hpp"

namespace nnbench::graph {
namespace {

constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

/// NaN at both ends if none is finite.
InputRange finite_range(Numbers values) {
    InputRange range{not_a_number, not_a_number};
    for (const double value : values) {
        if (std::isfinite(value)) range = {std::fmin(range.low, value), std::fmax(range.high, value)};
    }
    return range;
}

class Overflow {
public:
    Overflow(const NumberFormat& stored, const NumberFormat& sums) : stored_(stored), sums_(sums) {}

    /// Whether something inside the operator overflows, with results that nobody can foresee.
    [[nodiscard]] bool is_inside(const Step& step, Arguments arguments) const {
        if (!step.computes || !is_floating(step.element)) return false;
        const Traits& traits = step.computes->traits();
        const double square = step.computes->largest_square(arguments);
        const double room = sums_.largest / 4;
        return square * static_cast<double>(traits.terms) > room ||
               (traits.rounds_squares && square > stored_.largest / 2) ||
               std::ranges::any_of(step.computes->partial_sums(arguments),
                                   [&](double sum) { return std::isfinite(sum) && std::abs(sum) > room; });
    }

    [[nodiscard]] bool takes(const Step& step, double value) const {
        if (step.is_input || !is_floating(step.element) || !std::isfinite(value)) return false;
        // A kernel's errors may take a computed value a little further.
        const bool is_computed = step.computes && step.computes->traits().kind == Traits::Kind::computes;
        return std::abs(value) * (is_computed ? 1.03 : 1) > (step.is_rounded ? stored_ : sums_).largest;
    }

private:
    NumberFormat stored_;
    NumberFormat sums_;
};

Index count_spoiled(const std::vector<StepResult>& exact, const std::vector<StepResult>& overflowed) {
    Index spoiled = 0;
    for (const auto& [one, other] : std::views::zip(exact, overflowed)) {
        for (const auto [wanted, value] : std::views::zip(one.values, other.values))
            spoiled += std::isfinite(wanted) && std::abs(value - wanted) <= 1e-9 * std::abs(wanted) ? 0 : 1;
    }
    return spoiled;
}

}  // namespace

ThresholdReach reach_thresholds(const Instance& instance, const Case& problem, const Tensors& inputs,
                                const NumberFormat& stored, const NumberFormat& sums) {
    const Program& program = *instance.program;
    const Overflow overflow(stored, sums);
    ThresholdReach reach;
    bool overflows = false;
    bool overflows_inside = false;
    const auto watch = [&](Index number, Arguments arguments, const StepResult& result) {
        const Step& step = program.steps[number];
        overflows_inside = overflows_inside || overflow.is_inside(step, arguments);
        overflows = overflows || std::ranges::any_of(result.values, [&](double value) {
                        return overflow.takes(step, value);
                    });
        const auto slots = threshold_of(program, step);
        if (!slots) return;
        const InputRange limits =
            slots->limit ? finite_range(arguments[*slots->limit].values) : InputRange{0, 0};
        const InputRange values = finite_range(arguments[slots->value].values);
        reach.thresholds.insert(reach.thresholds.end(), {{limits.low, values}, {limits.high, values}});
    };
    const auto make_infinite = [&](Index number, Arguments /*arguments*/, StepResult& result) {
        for (double& value : result.values) {
            if (overflow.takes(program.steps[number], value)) value = std::copysign(HUGE_VAL, value);
        }
    };

    const auto exact = evaluate(program, problem, inputs, std::nullopt, watch);
    if (overflows_inside) {
        reach.spoiled = max_index;
    } else if (overflows) {
        reach.spoiled = count_spoiled(exact, evaluate(program, problem, inputs, std::nullopt, make_infinite));
    } else {
        reach.spoiled = count_spoiled(exact, exact);
    }
    return reach;
}

}  // namespace nnbench::graph
