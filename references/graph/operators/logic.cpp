#include "references/graph/operators/logic.hpp"

#include "references/graph/operators/map.hpp"

// Comparisons, selections and steps. A truth value whose error is 1 may be either.
namespace nnbench::graph {
namespace {

using Plain = Function::Plain;
using Bounded = Function::Bounded;

double comparison_error(const NumberFormat& /*format*/, const Bounded& x, double /*y*/) {
    const double error = x[0].error + x[1].error;
    return error > 0 && std::abs(x[0].value - x[1].value) <= error ? 1 : 0;
}

template <typename Compare>
constexpr Function comparison{
    [](const Plain& x) { return Compare{}(x[0], x[1]) ? 1.0 : 0.0; },
    comparison_error,
    {.kind = Traits::Kind::selects, .keeps_integers = true, .orders = Compare{}(0, 1) != Compare{}(1, 0)}};

template <typename Combine>
constexpr Function connective{
    [](const Plain& x) { return Combine{}(x[0] != 0, x[1] != 0) ? 1.0 : 0.0; },
    [](const NumberFormat&, const Bounded& x, double y) {
        const bool one = (x[0].value != 0) != (x[0].error > 0);
        const bool other = (x[1].value != 0) != (x[1].error > 0);
        const auto differs = [&](bool left, bool right) { return Combine{}(left, right) != (y != 0); };
        return differs(one, x[1].value != 0) || differs(x[0].value != 0, other) || differs(one, other) ? 1.0
                                                                                                       : 0.0;
    },
    exact_traits};

template <double (*f)(double)>
constexpr Function staircase{
    [](const Plain& x) { return f(x[0]); },
    [](const NumberFormat&, const Bounded& x, double y) { return carried_error(f, x[0], y); }, exact_traits};

double floor_of(double x) {
    return std::floor(x);
}

double ceiling_of(double x) {
    return std::ceil(x);
}

double nearest_of(double x) {
    return std::nearbyint(x);
}

double truncation_of(double x) {
    return std::trunc(x);
}

double sign_of(double x) {
    return x == 0 || std::isnan(x) ? x : std::copysign(1.0, x);
}

rules::Bounded<> branch_not_taken(const Bounded& x) {
    return x[x[0].value != 0 ? 2 : 1];
}

constexpr Function choice{[](const Plain& x) { return x[x[0] != 0 ? 1 : 2]; },
                          [](const NumberFormat&, const Bounded& x, double y) {
                              const double taken = x[x[0].value != 0 ? 1 : 2].error;
                              if (x[0].error == 0) return taken;
                              // A branch that is not a number here is guarded by the condition.
                              const rules::Bounded<> other = branch_not_taken(x);
                              return std::fmax(taken, std::abs(other.value - y) + other.error);
                          },
                          {.kind = Traits::Kind::selects, .keeps_integers = true, .has_kinks = true},
                          false,
                          branch_not_taken};

double no_error(const NumberFormat& /*format*/, const Bounded& /*x*/, double /*y*/) {
    return 0;
}

constexpr Function conversion{
    [](const Plain& x) { return x[0]; },
    [](const NumberFormat&, const Bounded& x, double) { return x[0].error; },
    {.kind = Traits::Kind::selects, .keeps_integers = true, .keeps_positive = true}};

Operands lower_cast(Lowering& lowering) {
    const Operand& x = lowering.input(0);
    const Element element = lowering.output().element;
    if (element == x.element) return {x};
    if (element == Element::boolean)
        return {map(lowering, comparison<std::not_equal_to<>>, {x, lowering.scalar(0, x.element)}, element)};
    return {map(lowering,
                is_floating(x.element) && !is_floating(element) ? staircase<truncation_of> : conversion, {x},
                element)};
}

Operands lower_is_infinite(Lowering& lowering) {
    const auto detects = [&](std::string_view sign) {
        return lowering.scalar(static_cast<double>(lowering.integer(sign)), Element::i64);
    };
    const Function function{
        [](const Plain& x) { return std::isinf(x[0]) && x[x[0] > 0 ? 1 : 2] != 0 ? 1.0 : 0.0; }, no_error,
        exact_traits};
    return {map(lowering, function,
                {lowering.input(0), detects("detect_positive"), detects("detect_negative")},
                Element::boolean)};
}

}  // namespace

Operand is_at_most(Lowering& lowering, const Operand& x, const Operand& limit) {
    return map(lowering, comparison<std::less_equal<>>, {x, limit}, Element::boolean);
}

Operand choose(Lowering& lowering, const Operand& condition, const Operand& then, const Operand& otherwise) {
    return map(lowering, choice, {condition, then, otherwise}, then.element);
}

void add_logic(LoweringTable& table) {
    table["Equal"] = as_node(comparison<std::equal_to<>>);
    table["Greater"] = as_node(comparison<std::greater<>>);
    table["GreaterOrEqual"] = as_node(comparison<std::greater_equal<>>);
    table["Less"] = as_node(comparison<std::less<>>);
    table["LessOrEqual"] = as_node(comparison<std::less_equal<>>);
    table["And"] = as_node(connective<std::logical_and<>>);
    table["Or"] = as_node(connective<std::logical_or<>>);
    table["Xor"] = as_node(connective<std::not_equal_to<>>);
    // The operand that is left out is 0.
    table["Not"] = as_node(connective<std::equal_to<>>);
    table["Where"] = as_node(choice);
    table["Floor"] = as_node(staircase<floor_of>);
    table["Ceil"] = as_node(staircase<ceiling_of>);
    table["Round"] = as_node(staircase<nearest_of>);
    table["Sign"] = as_node(staircase<sign_of>);
    table["IsNaN"] =
        as_node({[](const Plain& x) { return std::isnan(x[0]) ? 1.0 : 0.0; }, no_error, exact_traits});
    table["IsInf"] = lower_is_infinite;
    table["Cast"] = lower_cast;
    table["CastLike"] = lower_cast;
}

}  // namespace nnbench::graph
