#include "references/graph/program.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "harness/core/case.hpp"
#include "harness/core/error.hpp"
#include "references/graph/lowering.hpp"
#include "references/graph/probes.hpp"

namespace nnbench::graph {
namespace {

constexpr Index max_working_bytes = Index{32} << 30;

/// Tells each step what the later ones need of it.
void pass_demands_back(Program& program) {
    std::vector<Step>& steps = program.steps;
    for (const Index output : program.outputs) {
        steps[output].last_reader = std::ssize(steps);
        steps[output].is_limited_only = false;
    }
    std::vector<bool> is_compared(steps.size());
    for (Index number = std::ssize(steps) - 1; number >= 0; --number) {
        Step& step = steps[number];
        // A graph that tests a value may guard its logarithm, and then both sides must be tried.
        if (is_compared[number]) step.use.must_be_positive = step.use.divides = false;

        if (step.last_reader < 0 || !step.computes) continue;
        const Traits& traits = step.computes->traits();
        const auto slot = threshold_of(program, step);
        for (const Index each : step.operands) {
            Step& operand = steps[each];
            operand.is_threshold_only &= slot && each == step.operands[*slot];
            operand.is_limited_only &= slot && each != step.operands[*slot];
            if (traits.orders) is_compared[each] = true;
            operand.last_reader = std::max(operand.last_reader, number);
            operand.is_probed |= !operand.is_input && (step.is_probed || traits.mixes);
            // The operands of a move that are of another type are its indices.
            const bool is_passed_on = traits.kind == Traits::Kind::moves
                                          ? operand.element == step.element
                                          : traits.kind == Traits::Kind::selects && traits.keeps_positive &&
                                                step.operands.size() == 1;
            if (is_passed_on) merge(operand.use, step.use);
            if (traits.kind == Traits::Kind::selects && !is_floating(operand.element) &&
                operand.element == step.element)
                merge(operand.use, {.index_limit = step.use.index_limit});
            if (traits.keeps_positive && is_floating(operand.element))
                merge(operand.use,
                      {.must_be_positive = step.use.must_be_positive, .divides = step.use.divides});
        }
    }
}

bool keeps_integers(const Step& step) {
    if (step.computes) return step.computes->traits().keeps_integers;
    if (!step.constant || !is_floating(step.element)) return true;
    constexpr auto exact_everywhere = static_cast<double>(format_of(DType::bf16).integer_range());
    return std::ranges::all_of(*step.constant, [](double value) {
        return std::abs(value) <= exact_everywhere && value == std::trunc(value);
    });
}

/// Values and errors, and the probes with what is needed to make them.
Index working_bytes(const Step& step) {
    const bool has_probes = step.is_probed || (step.computes && step.computes->traits().mixes);
    return step.count * Index{sizeof(double)} * (has_probes ? probe_count + 4 : 2);
}

Index checked_working_bytes(const Program& program) {
    std::vector<Index> freed(program.steps.size() + 1);
    Index held = 0;
    Index most = 0;
    for (std::size_t number = 0; number < program.steps.size(); ++number) {
        const Step& step = program.steps[number];
        if (step.last_reader < 0) continue;
        held += working_bytes(step);
        freed[step.last_reader] += working_bytes(step);
        if (held > max_working_bytes) {
            throw RequestError(
                fmt::format("{}: the reference would need more memory than the limit of {} GiB", step.label,
                            max_working_bytes >> 30));
        }
        most = std::max(most, held);
        held -= freed[number];
    }
    return most;
}

}  // namespace

std::optional<std::size_t> threshold_of(const Program& program, const Step& step) {
    if (!step.computes || step.computes->traits().kind != Traits::Kind::selects || step.operands.size() != 2)
        return std::nullopt;
    for (std::size_t slot = 0; slot < 2; ++slot) {
        const Step& limit = program.steps[step.operands[slot]];
        const Step& limited = program.steps[step.operands[1 - slot]];
        const auto is_zero = [](double value) { return value == 0; };
        if (limited.follows_inputs && !limited.is_stored && is_floating(limited.element) &&
            (!limit.follows_inputs || limit.is_stored) && is_floating(limit.element) &&
            !(limit.constant && std::ranges::all_of(*limit.constant, is_zero)))
            return slot;
    }
    return std::nullopt;
}

void analyse(Program& program, Instance& instance) {
    pass_demands_back(program);
    instance.working_bytes = checked_working_bytes(program);
    for (Index input = 0; input < program.input_count; ++input)
        instance.uses.push_back(program.steps[input].use);
    instance.keeps_integers = true;
    for (const Step& step : program.steps) {
        if (step.last_reader < 0) continue;
        instance.keeps_integers &= keeps_integers(step);
        if (!step.computes) continue;
        const Traits& traits = step.computes->traits();
        instance.has_thresholds |= threshold_of(program, step).has_value();
        instance.product_flops += traits.product_flops;
        instance.other_flops += is_floating(step.element) ? traits.other_flops : 0;
        instance.longest_sum = std::max(instance.longest_sum, traits.terms);
        instance.largest_tensor = std::max(instance.largest_tensor, step.count);
        if (instance.product_flops + instance.other_flops > max_fully_checked_flops) {
            throw RequestError(fmt::format("{}: the graph has more FLOPs than the limit of {:.2g}",
                                           step.label, max_fully_checked_flops));
        }
    }
}

}  // namespace nnbench::graph
