#include "references/graph/reference.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "references/graph/evaluation.hpp"

namespace nnbench::graph {
namespace {

const TensorSpec& output_spec(const Program& program, const Case& problem, std::size_t output) {
    return problem.tensors[program.input_count + output];
}

/// Whether the output takes its step's result with no further rounding.
bool is_stored_as_held(const Program& program, const Case& problem, std::size_t output,
                       const StepResult& result) {
    return !is_floating(program.steps[program.outputs[output]].element) ||
           format_of(output_spec(program, problem, output).dtype).holds(result.held);
}

/// `lists_alternatives` says that the results' own alternatives are those of the reference.
Bounds output_bounds(const Program& program, const Case& problem, const std::vector<StepResult>& results,
                     bool lists_alternatives) {
    Bounds all;
    for (std::size_t output = 0; output < results.size(); ++output) {
        const StepResult& result = results[output];
        const bool is_held = is_stored_as_held(program, problem, output, result);
        const NumberFormat format =
            is_held ? result.held : format_of(output_spec(program, problem, output).dtype);
        const Argument found{result.values, lists_alternatives && is_held && result.kinks
                                                ? result.kinks->errors
                                                : result.errors};
        HostArray<float>& bounds = all.emplace_back(found.size());
        parallel_for(found.size(), element_grain, [&](Index begin, Index end) {
            for (Index at = begin; at < end; ++at) {
                const double bound = found[at].error + (is_held ? 0 : rounding_error(format, found[at]));
                // Rounded up, so that the bound on a value too small for f32 is not 0.
                constexpr float largest = std::numeric_limits<float>::max();
                const auto nearest = static_cast<float>(std::min<double>(bound, largest));
                bounds[at] = nearest < bound ? std::nextafter(nearest, largest) : nearest;
                // Beside a pole, a right kernel may divide by zero.
                if (std::isinf(bound)) bounds[at] = std::numeric_limits<float>::infinity();
            }
        });
    }
    return all;
}

/// The errors as a share of the values, up to 1.
double relative_width(const StepResult& result) {
    double errors = 0;
    double magnitudes = 0;
    for (std::size_t at = 0; at < result.errors.size(); ++at) {
        errors += result.errors[at];
        magnitudes += std::isfinite(result.values[at]) ? std::abs(result.values[at]) : 0;
    }
    return errors == 0 ? 0 : std::min(errors / magnitudes, 1.0);
}

/// Half of the mildest of its values that serve as a mask, such as −10⁹ or −∞. NaN if there is none.
double mask_level(const Step& step) {
    constexpr double mildest_mask = -1e4;
    double level = std::numeric_limits<double>::quiet_NaN();
    if (!step.constant || !is_floating(step.element) || step.is_limit_only) return level;
    for (const double value : *step.constant) {
        if (value <= mildest_mask) level = std::fmax(level, value / 2);
    }
    return level;
}

/// On all cores.
void raise_to_largest(double& peak, Numbers values, const auto& size_of) {
    std::vector<double> largest(ceil_div(std::ssize(values), element_grain));
    parallel_for(std::ssize(values), element_grain, [&](Index begin, Index end) {
        double found = 0;
        for (Index at = begin; at < end; ++at) found = std::max(found, size_of(values[at]));
        largest[begin / element_grain] = found;
    });
    for (const double each : largest) peak = std::max(peak, each);
}

}  // namespace

Reference reference(const Instance& instance, const Case& problem, const Tensors& inputs) {
    const std::shared_ptr<const Program> program = instance.program;
    // Alternatives depend on the errors, so those of the default promise are listed.
    const bool has_kinks = std::ranges::any_of(program->outputs, [&](Index output) {
        const auto& computes = program->steps[output].computes;
        return computes && computes->traits().has_kinks;
    });
    std::vector<StepResult> results =
        evaluate(*program, problem, inputs, has_kinks ? std::optional(Promise{}) : std::nullopt);

    Reference solved;
    for (std::size_t output = 0; output < results.size(); ++output) {
        StepResult& result = results[output];
        solved.outputs.push_back({.tensor = output_spec(*program, problem, output).name,
                                  .ranges = {{0, std::ssize(result.values)}}});
        solved.outputs.back().values = std::move(result.values);
        solved.outputs.back().may_be_undefined = true;
        if (result.kinks && is_stored_as_held(*program, problem, output, result))
            solved.outputs.back().alternatives = std::move(result.kinks->alternatives);
    }
    solved.bounds = [program, &problem, &inputs](const Promise& promise, const std::vector<Expected>&) {
        const bool is_default = formats_of(promise, DType::f32) == formats_of({}, DType::f32);
        return output_bounds(*program, problem, evaluate(*program, problem, inputs, promise), is_default);
    };
    return solved;
}

std::string widest_node(const Instance& instance, const Case& problem, const Tensors& inputs,
                        const Promise& promise, std::size_t output) {
    const std::vector<Step>& steps = instance.program->steps;
    std::vector<double> widths(steps.size());
    // For each step, the largest growth on the way to it, and where that was.
    std::vector<std::pair<double, Index>> worst(steps.size());
    const auto observe = [&](Index number, Arguments, const StepResult& result) {
        const Step& step = steps[number];
        worst[number] = {-1, number};
        // A constant that may be flushed, such as an epsilon, is wide and harmless.
        if (!step.computes) return;
        widths[number] = relative_width(result);
        double before = 0;
        for (const Index operand : step.operands) {
            before = std::max(before, widths[operand]);
            worst[number] = std::max(worst[number], worst[operand]);
        }
        worst[number] = std::max(worst[number], {widths[number] - before, number});
    };
    evaluate(*instance.program, problem, inputs, promise, observe);
    return steps[worst[instance.program->outputs[output]].second].label;
}

Peaks peaks(const Instance& instance, const Case& problem, const Tensors& inputs) {
    const Program& program = *instance.program;
    std::vector<double> mask_levels(program.steps.size());
    constexpr double infinity = std::numeric_limits<double>::infinity();
    Peaks found;
    evaluate(program, problem, inputs, std::nullopt,
             [&](Index number, Arguments arguments, const StepResult& result) {
                 const Step& step = program.steps[number];
                 double& mask = mask_levels[number] = mask_level(step);
                 for (const Index operand : step.operands) mask = std::fmax(mask, mask_levels[operand]);
                 if (!is_floating(step.element) && step.computes && step.follows_inputs) {
                     const auto size_of = [](double value) {
                         return std::isnan(value) ? infinity : std::abs(value);
                     };
                     raise_to_largest(found.integer, result.values, size_of);
                     raise_to_largest(found.integer, step.computes->partial_sums(arguments), size_of);
                 }
                 if (!is_floating(step.element) || step.constant) return;
                 // What is not a number on the way may be dropped by a selection.
                 const bool is_output = step.last_reader == std::ssize(program.steps);
                 raise_to_largest(found.result, result.values, [&](double value) {
                     if (value <= mask || !(is_output || std::isfinite(value))) return 0.0;
                     return std::isnan(value) ? infinity : std::abs(value);
                 });
                 if (!step.computes) return;
                 if (step.computes->traits().rounds_squares)
                     found.result = std::max(found.result, step.computes->largest_square(arguments));
                 raise_to_largest(found.partial_sum, step.computes->partial_sums(arguments),
                                  [](double sum) { return std::isfinite(sum) ? sum : 0; });
             });
    return found;
}

}  // namespace nnbench::graph
