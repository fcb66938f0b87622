#include "references/graph/evaluation.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include <fmt/format.h>

#include "harness/core/error.hpp"

namespace nnbench::graph {
namespace {

constexpr NumberFormat unrounded{std::numeric_limits<double>::digits, 0, std::numeric_limits<double>::max()};

double distance_to_nearest(const NumberFormat& format, double value) {
    if (!std::isfinite(value)) return 0;
    if (std::abs(value) < format.smallest_normal) return std::abs(value);
    const double spacing = format.spacing(value);
    return std::abs(value - std::nearbyint(value / spacing) * spacing);
}

/// The format that holds both.
NumberFormat finer(const NumberFormat& one, const NumberFormat& other) {
    return {std::max(one.significand_bits, other.significand_bits),
            std::min(one.smallest_normal, other.smallest_normal), std::max(one.largest, other.largest)};
}

Array unless_zero(Array errors) {
    if (std::ranges::all_of(errors, [](double error) { return error == 0; })) return {};
    return errors;
}

/// An infinity is exact, an error that is not a number is unbounded, and integers err by integers.
Array normalised(const Array& errors, Numbers values, Element element) {
    return unless_zero(generate(std::ssize(errors), [&](Index at) {
        if (!std::isfinite(values[at])) return 0.0;
        if (std::isnan(errors[at])) return std::numeric_limits<double>::infinity();
        return is_floating(element) ? errors[at] : std::floor(errors[at]);
    }));
}

class Evaluation {
public:
    Evaluation(const Program& program, const Case& problem, const Tensors& inputs,
               const std::optional<Promise>& promise)
        : program_(program),
          problem_(problem),
          inputs_(inputs),
          has_bounds_(promise.has_value()),
          promise_(promise.value_or(Promise{})),
          results_(program.steps.size()) {}

    std::vector<StepResult> run(const StepObserver& observe) {
        for (Index number = 0; number < std::ssize(results_); ++number) {
            const Step& step = program_.steps[number];
            if (step.last_reader < 0) continue;
            std::vector<Argument> arguments;
            arguments.reserve(step.operands.size());
            for (const Index each : step.operands)
                arguments.push_back({results_[each].values, results_[each].errors, results_[each].dtype});
            try {
                results_[number] = step.computes   ? compute(step, arguments)
                                   : step.constant ? constant(step)
                                                   : input(step, number);
            } catch (const RequestError& error) {
                throw RequestError(fmt::format("{}: {}", step.label, error.what()));
            }
            if (observe) observe(number, arguments, results_[number]);
            for (const Index each : step.operands) {
                if (program_.steps[each].last_reader == number) results_[each] = {};
            }
            if (!step.is_probed) results_[number].probes.clear();
        }
        std::vector<StepResult> outputs;
        for (auto each = program_.outputs.begin(); each != program_.outputs.end(); ++each) {
            const bool is_needed_again =
                std::find(each + 1, program_.outputs.end(), *each) != program_.outputs.end();
            outputs.push_back(is_needed_again ? StepResult(results_[*each]) : std::move(results_[*each]));
        }
        return outputs;
    }

private:
    [[nodiscard]] DType dtype_of(Element element) const {
        if (element == Element::f16) return DType::f16;
        if (element == Element::bf16) return DType::bf16;
        return element == Element::real && program_.follows_dtype ? problem_.dtype : DType::f32;
    }

    [[nodiscard]] Arithmetic arithmetic_of(const Step& step) const {
        const PromisedFormats formats = formats_of(promise_, dtype_of(step.element));
        return {promise_, formats.accumulator, formats.intermediates};
    }

    [[nodiscard]] StepResult input(const Step& step, Index number) const {
        const HostTensor& tensor = inputs_.at(problem_.tensors[number].name);
        StepResult result{.values = Array(step.count), .held = unrounded};
        parallel_for(step.count, element_grain, [&](Index begin, Index end) {
            tensor.load(begin, std::span(result.values).subspan(begin, end - begin));
        });
        if (!is_floating(step.element)) return result;
        result.dtype = tensor.spec().dtype;
        result.held = format_of(result.dtype);
        if (has_bounds_) {
            result.errors = unless_zero(generate(
                step.count, [&](Index at) { return rules::load(result.held, result.values[at]).error; }));
        }
        return result;
    }

    /// Compilers round constants to nearest.
    StepResult constant(const Step& step) {
        StepResult result{.values = *step.constant, .held = unrounded, .dtype = dtype_of(step.element)};
        if (!has_bounds_ || !is_floating(step.element)) return result;
        const Arithmetic arithmetic = arithmetic_of(step);
        result.held = step.is_rounded ? arithmetic.intermediates : arithmetic.accumulator;
        result.errors = unless_zero(generate(
            step.count, [&](Index at) { return distance_to_nearest(result.held, result.values[at]); }));
        if (step.is_probed && !result.errors.empty()) {
            disturb(result.probes, {result.values, {}, result.errors, arithmetic.accumulator, result.held},
                    disturbances_++);
        }
        return result;
    }

    StepResult compute(const Step& step, Arguments arguments) {
        const Operator& computes = *step.computes;
        const Traits& traits = computes.traits();
        StepResult result{.values = computes.values(arguments)};
        if (!has_bounds_) return result;

        const Arithmetic arithmetic = arithmetic_of(step);
        result.dtype = traits.kind == Traits::Kind::moves ? arguments.front().dtype : dtype_of(step.element);
        result.held = held_by_operator(step, arithmetic);
        result.errors = errors_of(step, arguments, result.values);
        if (traits.has_kinks && step.last_reader == std::ssize(results_) && !result.errors.empty())
            result.kinks = computes.kinks(arguments);

        // What the probes of the operands do not follow.
        Array fresh;
        const auto has_probes = [&](Index each) { return !results_[each].probes.empty(); };
        if ((step.is_probed || traits.mixes) && std::ranges::any_of(step.operands, has_probes)) {
            std::vector<Argument> unprobed(arguments.begin(), arguments.end());
            for (std::size_t each = 0; each < unprobed.size(); ++each) {
                if (has_probes(step.operands[each])) unprobed[each].errors = {};
            }
            fresh = errors_of(step, unprobed, result.values);
            result.probes = follow_probes(step);
            if (traits.mixes) tighten(result, computes.independent_errors(arguments, result.values), fresh);
        } else if (step.is_probed) {
            fresh = result.errors;
        }

        const Array rounding = step.is_rounded ? round(result, arithmetic.intermediates) : Array{};
        if (step.is_probed && is_floating(step.element) && !(fresh.empty() && rounding.empty())) {
            disturb(result.probes,
                    {result.values, fresh, rounding, arithmetic.accumulator,
                     intersection(result.held, arithmetic.accumulator), computes.addends(arguments),
                     computes.shared_errors(arguments, arithmetic)},
                    disturbances_++);
        }
        return result;
    }

    [[nodiscard]] NumberFormat held_by_operator(const Step& step, const Arithmetic& arithmetic) const {
        if (!is_floating(step.element)) return unrounded;
        if (step.computes->traits().kind == Traits::Kind::computes) return arithmetic.accumulator;
        std::optional<NumberFormat> held;
        for (const Index each : step.operands) {
            if (is_floating(program_.steps[each].element))
                held = finer(held.value_or(results_[each].held), results_[each].held);
        }
        return held.value_or(unrounded);
    }

    [[nodiscard]] Array errors_of(const Step& step, Arguments arguments, Numbers values) const {
        const bool rounds =
            is_floating(step.element) && step.computes->traits().kind == Traits::Kind::computes;
        if (!rounds && !step.computes->traits().breaks_ties_freely &&
            std::ranges::all_of(arguments, [](const Argument& each) { return each.errors.empty(); }))
            return {};
        return normalised(step.computes->errors(arguments, values, arithmetic_of(step)), values,
                          step.element);
    }

    [[nodiscard]] Probes follow_probes(const Step& step) const {
        Probes probes;
        for (Index probe = 0; probe < probe_count; ++probe) {
            std::vector<Argument> arguments;
            for (const Index each : step.operands) {
                const StepResult& operand = results_[each];
                // A probe's index may lie out of range. The bounds allow for any index that is uncertain.
                const bool is_index = step.computes->traits().kind == Traits::Kind::moves &&
                                      program_.steps[each].element != step.element;
                arguments.push_back(
                    {operand.probes.empty() || is_index ? operand.values : operand.probes[probe]});
            }
            probes.push_back(step.computes->values(arguments));
        }
        return probes;
    }

    /// The probes' estimate is noisy and misses rare kinks, so it counts only where it exceeds `independent`.
    static void tighten(StepResult& result, const Array& independent, const Array& fresh) {
        result.errors = generate(std::ssize(result.errors), [&](Index at) {
            const double carried =
                std::max(independent[at], probed_error(result.probes, at, result.values[at]));
            return std::fmin(result.errors[at], carried + (fresh.empty() ? 0 : fresh[at]));
        });
    }

    /// Returns what it adds to the errors.
    static Array round(StepResult& result, const NumberFormat& format) {
        if (format.holds(result.held)) return {};
        const Argument before{result.values, result.errors};
        Array rounding = unless_zero(
            generate(before.size(), [&](Index at) { return rounding_error(format, before[at]); }));
        if (!rounding.empty())
            result.errors =
                generate(before.size(), [&](Index at) { return before[at].error + rounding[at]; });
        result.held = format;
        result.kinks.reset();
        return rounding;
    }

    const Program& program_;
    const Case& problem_;
    const Tensors& inputs_;
    bool has_bounds_;
    Promise promise_;
    std::vector<StepResult> results_;
    Index disturbances_ = 0;
};

}  // namespace

std::vector<StepResult> evaluate(const Program& program, const Case& problem, const Tensors& inputs,
                                 const std::optional<Promise>& promise, const StepObserver& observe) {
    return Evaluation(program, problem, inputs, promise).run(observe);
}

double rounding_error(const NumberFormat& format, const rules::Bounded<>& x) {
    if (std::isinf(x.error) || (x.error == 0 && distance_to_nearest(format, x.value) == 0)) return 0;
    // A flush loses no more than there is.
    return std::min(rules::store(format, x).error - x.error, x.reach());
}

}  // namespace nnbench::graph
