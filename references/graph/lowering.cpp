#include "references/graph/lowering.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include <fmt/ranges.h>

#include "harness/core/error.hpp"

namespace nnbench::graph {
namespace {

/// Enough for what computes shapes. Larger constants are computed with the reference.
constexpr Index most_folded_elements = 256;

void check_limits(const Shape& shape) {
    if (std::ssize(shape) > max_rank)
        throw RequestError(fmt::format("its result has more axes than the limit of {}", max_rank));
    if (std::ranges::any_of(shape, [](Index size) { return size < 0; }))
        throw RequestError(fmt::format("its result would have the shape {}", shape));
    if (element_count(shape) > max_elements) {
        throw RequestError(fmt::format("its result, of shape {}, has more elements than the limit of {}",
                                       shape, max_elements));
    }
}

}  // namespace

Operand reshape(Operand operand, Shape shape) {
    check_limits(shape);
    if (element_count(shape) != operand.count())
        throw RequestError(fmt::format("the shape {} cannot be reshaped to {}", operand.shape, shape));
    operand.shape = std::move(shape);
    return operand;
}

void require(bool condition, std::string_view cause) {
    if (!condition) throw RequestError(std::string(cause));
}

Index axis_within(Index axis, Index rank) {
    if (axis < -rank || axis >= rank)
        throw RequestError(fmt::format("there is no axis {} in a tensor of rank {}", axis, rank));
    return axis < 0 ? axis + rank : axis;
}

Axes axes_within(const std::vector<Index>& axes, Index rank) {
    Axes found;
    for (const Index axis : axes) found.push_back(axis_within(axis, rank));
    std::ranges::sort(found);
    require(std::ranges::adjacent_find(found) == found.end(), "it names an axis twice");
    return found;
}

bool Lowering::has_input(Index number) const {
    return number < std::ssize(inputs_) && inputs_[number];
}

const Operand& Lowering::input(Index number) const {
    if (number < std::ssize(inputs_)) {
        if (const auto& operand = inputs_[number]) return *operand;
    }
    throw RequestError(fmt::format("its input {} is missing", number));
}

Operands Lowering::inputs() const {
    Operands all;
    for (Index number = 0; number < std::ssize(inputs_); ++number) all.push_back(input(number));
    return all;
}

const Value& Lowering::output(Index number) const {
    const auto& value = outputs_.at(number);
    if (!value) throw RequestError("the shape of its result depends on the values in the inputs");
    check_limits(value->shape);
    return *value;
}

Index Lowering::integer(std::string_view attribute, Index otherwise) const {
    return has(attribute) ? integers(attribute).at(0) : otherwise;
}

double Lowering::real(std::string_view attribute, double otherwise) const {
    const auto found = node_.attributes.find(attribute);
    return found == node_.attributes.end() ? otherwise : std::get<std::vector<double>>(found->second).at(0);
}

std::string Lowering::text(std::string_view attribute) const {
    const auto found = node_.attributes.find(attribute);
    return found == node_.attributes.end() ? "" : std::get<std::string>(found->second);
}

std::vector<Index> Lowering::integers(std::string_view attribute) const {
    const auto found = node_.attributes.find(attribute);
    return found == node_.attributes.end() ? std::vector<Index>{}
                                           : std::get<std::vector<Index>>(found->second);
}

std::vector<Index> Lowering::known_integers(Index number) const {
    if (!has_input(number)) return {};
    if (!input(number).known)
        throw RequestError(fmt::format("its input {:?} must be a constant", node_.inputs[number]));
    std::vector<Index> found;
    constexpr auto limit = static_cast<double>(max_index);
    for (const double value : *input(number).known)
        found.push_back(static_cast<Index>(std::fmin(std::fmax(value, -limit), limit)));
    return found;
}

std::vector<Index> Lowering::integers(std::string_view attribute, Index number) const {
    return has(attribute) ? integers(attribute) : known_integers(number);
}

Operand Lowering::emit(std::shared_ptr<const Operator> computes, const Operands& operands, Shape shape,
                       Element element) {
    check_limits(shape);
    Value value{std::move(shape), element};
    if (element_count(value.shape) == 0) return constant({value.shape, element, std::make_shared<Array>()});

    const auto is_foldable = [](const Operand& each) {
        return each.known && each.count() <= most_folded_elements;
    };
    if (element_count(value.shape) <= most_folded_elements && std::ranges::all_of(operands, is_foldable)) {
        std::vector<Argument> arguments;
        for (const Operand& operand : operands) arguments.push_back({*operand.known});
        value.known = std::make_shared<Array>(computes->values(arguments));
        // A kernel may compute a floating-point constant as the graph does, with those errors.
        if (!is_floating(element)) return constant(value);
    }
    const auto is_input_or_known = [&](const Operand& each) { return is_input(each) || each.known; };
    Step step{.is_input = computes->traits().kind == Traits::Kind::moves && is_input(operands.front()) &&
                          std::ranges::all_of(operands, is_input_or_known)};
    step.is_stored = step.is_input && program_.steps[operands.front().step].is_stored;
    step.computes = std::move(computes);
    for (const Operand& operand : operands) {
        step.operands.push_back(operand.step);
        step.follows_inputs |= follows_inputs(operand);
    }
    return append(std::move(step), std::move(value));
}

Operand Lowering::constant(const Value& value) {
    check_limits(value.shape);
    return append({.constant = value.known}, value);
}

Operand Lowering::scalar(double number, Element element) {
    return constant({{}, element, std::make_shared<Array>(1, number)});
}

Operand Lowering::count_up_to(Index end) {
    check_limits({end});
    const auto numbers = std::make_shared<Array>(end);
    std::iota(numbers->begin(), numbers->end(), 0.0);
    return constant({{end}, Element::i64, numbers});
}

Operand Lowering::rounded(const Operand& operand) {
    Step& step = program_.steps[operand.step];
    if (operand.step >= first_step_ && is_floating(step.element))
        step.is_rounded = !step.computes || step.computes->traits().kind != Traits::Kind::moves;
    return operand;
}

void Lowering::note(const Operand& operand, const InputUse& use) {
    merge(program_.steps[operand.step].use, use);
}

Operand Lowering::append(Step step, Value value) {
    step.label = node_.label;
    step.element = value.element;
    step.count = element_count(value.shape);
    program_.steps.push_back(std::move(step));
    return {std::move(value), std::ssize(program_.steps) - 1};
}

void merge(InputUse& all, const InputUse& use) {
    if (all.role == InputUse::Role::data || use.role == InputUse::Role::weight) all.role = use.role;
    all.fan_in = std::max(all.fan_in, use.fan_in);
    all.must_be_positive |= use.must_be_positive;
    all.divides |= use.divides;
    if (use.index_limit > 0 && (all.index_limit == 0 || use.index_limit < all.index_limit))
        all.index_limit = use.index_limit;
}

const LoweringTable& lowering_table() {
    static const LoweringTable table = [] {
        LoweringTable all;
        for (const auto add : {add_activations, add_arithmetic, add_attention, add_constants,
                               add_convolutions, add_einsum, add_indexing, add_logic, add_matrix_products,
                               add_layout, add_norms, add_pooling, add_ranking, add_reductions, add_softmax})
            add(all);
        return all;
    }();
    return table;
}

std::vector<std::string> operators_with_rules() {
    std::vector<std::string> types;
    for (const auto& [type, lower] : lowering_table()) types.push_back(type);
    return types;
}

}  // namespace nnbench::graph
