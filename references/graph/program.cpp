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

void pass_offsets_on(Program& program) {
    const auto is_large = [](double value) { return std::abs(value) > 2; };
    for (Step& step : program.steps) {
        step.may_be_offset =
            is_floating(step.element) &&
            (step.is_stored || (step.constant && std::ranges::any_of(*step.constant, is_large)));
        for (const Index each : step.operands) step.may_be_offset |= program.steps[each].may_be_offset;
    }
}

/// Tells each step what the later ones need of it.
void pass_demands_back(Program& program) {
    std::vector<Step>& steps = program.steps;
    for (const Index output : program.outputs) steps[output].last_reader = std::ssize(steps);
    std::vector<bool> is_compared(steps.size());
    for (Index number = std::ssize(steps) - 1; number >= 0; --number) {
        Step& step = steps[number];
        // A graph that tests a value may guard its logarithm, and then both sides must be tried.
        if (is_compared[number]) step.use.must_be_positive = step.use.divides = false;

        if (step.last_reader < 0 || !step.computes) continue;
        const Traits& traits = step.computes->traits();
        const auto slots = threshold_of(program, step);
        for (const Index each : step.operands) {
            Step& operand = steps[each];
            operand.is_limit_only &= slots && slots->limit && each == step.operands[*slots->limit];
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

void note_threshold(const Program& program, const Step& step, const ThresholdSlots& slots,
                    Instance& instance) {
    const Array* limits = slots.limit ? program.steps[step.operands[*slots.limit]].constant.get() : nullptr;
    const auto may_have = [&](int sign) {
        return limits == nullptr ||
               std::ranges::any_of(*limits, [&](double limit) { return sign * limit > 0; });
    };
    if (may_have(1)) instance.threshold_sides.insert(ThresholdSide::above);
    if (may_have(-1)) instance.threshold_sides.insert(ThresholdSide::below);
    if (slots.limit) instance.threshold_sides.insert(ThresholdSide::within);
}

}  // namespace

std::optional<ThresholdSlots> threshold_of(const Program& program, const Step& step) {
    if (!step.computes || !step.follows_inputs) return std::nullopt;
    const Traits& traits = step.computes->traits();
    const auto operand = [&](std::size_t slot) -> const Step& { return program.steps[step.operands[slot]]; };
    const auto at_zero = [&](std::size_t slot) {
        return operand(slot).may_be_offset ? std::optional(ThresholdSlots{slot}) : std::nullopt;
    };
    if (traits.has_threshold_at_zero) return at_zero(0);
    if (traits.kind != Traits::Kind::selects || step.operands.size() != 2 ||
        operand(0).element == Element::boolean)
        return std::nullopt;

    // The limit is the more fixed of the two.
    const auto fixity = [](const Step& each) {
        return std::tuple(!each.follows_inputs, each.is_stored, each.is_input, -each.count);
    };
    const std::size_t slot = fixity(operand(0)) > fixity(operand(1)) ? 0 : 1;
    const Step& limit = operand(slot);
    if (limit.follows_inputs && !(limit.is_input && is_floating(limit.element))) return std::nullopt;
    if (limit.constant && std::ranges::all_of(*limit.constant, [](double value) { return value == 0; }))
        return at_zero(1 - slot);
    return ThresholdSlots{1 - slot, slot};
}

void analyse(Program& program, Instance& instance) {
    pass_offsets_on(program);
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
        if (const auto slots = threshold_of(program, step)) note_threshold(program, step, *slots, instance);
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
