#include "references/graph/operators/arithmetic.hpp"

#include "references/graph/operators/map.hpp"
#include "references/rules/map.hpp"
#include "references/rules/reduction.hpp"

namespace nnbench::graph {
namespace {

using Plain = Function::Plain;
using Bounded = Function::Bounded;

constexpr Traits integer_traits{.keeps_integers = true, .keeps_positive = true};
constexpr Traits positive_traits{.keeps_positive = true};
constexpr InputUse must_be_positive{.must_be_positive = true};

/// A zero that comes of exact operands is exact, and so is no kink for what follows.
double rounded_error(const NumberFormat& format, const rules::Bounded<>& x, double steps = 1) {
    return x.value == 0 && x.error == 0 ? 0 : rules::rounded(format, x, steps).error;
}

double sum_error(const NumberFormat& format, const Bounded& x, double y) {
    return rounded_error(format, {y, x[0].error + x[1].error});
}

double product_error(const NumberFormat& format, const Bounded& x, double /*y*/) {
    return rounded_error(format, rules::product(x[0], x[1]));
}

constexpr Function addition{[](const Plain& x) { return x[0] + x[1]; }, sum_error, integer_traits, true};
constexpr Function subtraction{
    [](const Plain& x) { return x[0] - x[1]; }, sum_error, {.keeps_integers = true}, true};
constexpr Function multiplication{[](const Plain& x) { return x[0] * x[1]; }, product_error, integer_traits};
constexpr Function squaring{[](const Plain& x) { return x[0] * x[0]; },
                            [](const NumberFormat& format, const Bounded& x, double y) {
                                return product_error(format, {x[0], x[0]}, y);
                            },
                            {.keeps_integers = true}};
constexpr Function division{[](const Plain& x) { return x[0] / x[1]; },
                            [](const NumberFormat& format, const Bounded& x, double y) {
                                return y == 0 && x[0].error == 0 ? 0
                                                                 : rules::divide(format, x[0], x[1]).error;
                            },
                            positive_traits};

/// The third operand is the count of terms.
constexpr Function bias_addition{
    [](const Plain& x) { return x[0] + x[1]; },
    [](const NumberFormat& format, const Bounded& x, double y) {
        const rules::Reduction reduction(format, static_cast<Index>(x[2].value) + 1);
        return reduction.with_bias<double>({y, sum_error(format, x, y)}, x[1].value).error;
    },
    integer_traits, true};

/// Of a function of integers that may jump anywhere.
double unbounded_unless_exact(const NumberFormat& /*format*/, const Bounded& x, double /*y*/) {
    return x[0].error + x[1].error == 0 ? 0 : std::numeric_limits<double>::infinity();
}

constexpr Function integer_division{[](const Plain& x) { return std::trunc(x[0] / x[1]); },
                                    unbounded_unless_exact, exact_traits};

/// A remainder may wrap around, and x − y·trunc(x/y) rounds at the size of x.
double remainder_error(const NumberFormat& format, const Bounded& x, double y) {
    const double error = x[0].error + x[1].error * (std::abs(x[0].value / x[1].value) + 1) +
                         2 * format.step() * (x[0].reach() + std::abs(y));
    const double to_wrap = std::min(std::abs(y), std::abs(x[1].value) - std::abs(y));
    return error + (to_wrap < error ? x[1].reach() : 0);
}

double floored_remainder(const Plain& x) {
    const double rest = std::fmod(x[0], x[1]);
    return rest != 0 && (rest < 0) != (x[1] < 0) ? rest + x[1] : rest;
}

double larger(double x, double y) {
    return x < y || std::isnan(y) ? y : x;
}

/// The first operand's error, where the second is the larger, counts only as far as it bridges the gap.
double maximum_error(const rules::Bounded<>& x, const rules::Bounded<>& y) {
    const auto& [low, high] = x.value < y.value ? std::pair(x, y) : std::pair(y, x);
    return std::fmax(high.error, low.error - (high.value - low.value));
}

constexpr Function larger_of{
    [](const Plain& x) { return larger(x[0], x[1]); },
    [](const NumberFormat&, const Bounded& x, double) { return maximum_error(x[0], x[1]); }, exact_traits};
constexpr Function smaller_of{[](const Plain& x) { return -larger(-x[0], -x[1]); },
                              [](const NumberFormat&, const Bounded& x, double) {
                                  return maximum_error({-x[0].value, x[0].error}, {-x[1].value, x[1].error});
                              },
                              exact_traits};

double same_error(const NumberFormat& /*format*/, const Bounded& x, double /*y*/) {
    return x[0].error;
}

constexpr Function absolute{[](const Plain& x) { return std::abs(x[0]); }, same_error, exact_traits};
constexpr Function negation{[](const Plain& x) { return -x[0]; }, same_error, exact_traits};

constexpr Function root{[](const Plain& x) { return std::sqrt(x[0]); },
                        [](const NumberFormat& format, const Bounded& x, double y) {
                            const auto f = [](double each) { return std::sqrt(std::max(each, 0.0)); };
                            return rounded_error(format, {y, carried_error(f, x[0], y)}, rules::root_steps);
                        },
                        positive_traits};
constexpr Function natural_logarithm{
    [](const Plain& x) { return std::log(x[0]); },
    [](const NumberFormat& format, const Bounded& x, double) { return rules::log(format, x[0]).error; }};
constexpr Function exponential{
    [](const Plain& x) { return std::exp(x[0]); },
    [](const NumberFormat& format, const Bounded& x, double) { return rules::exp(format, x[0]).error; }};

/// As exp(y·log x), whose errors cover those of repeated products too.
double power_error(const NumberFormat& format, const Bounded& x, double y) {
    double carried = 0;
    for (const double exponent : {x[1].value - x[1].error, x[1].value + x[1].error}) {
        const bool takes_negatives = exponent == std::trunc(exponent);
        const auto f = [&](double base) {
            return std::pow(takes_negatives ? base : std::max(base, 0.0), exponent);
        };
        const double moved = x[1].error == 0 ? 0 : std::abs(f(x[0].value) - y);
        carried = std::max({carried, moved, carried_error(f, x[0], y, {0})});
        if (x[1].error == 0) break;
    }
    const double size = std::min(std::abs(std::log(std::abs(x[0].value))), 100.0);
    return rounded_error(format, {y, carried}, 3 + std::abs(x[1].value) * (8 + 6 * size));
}

constexpr Function power{[](const Plain& x) { return std::pow(x[0], x[1]); }, power_error};
constexpr Function integer_power{[](const Plain& x) { return std::trunc(std::pow(x[0], x[1])); },
                                 unbounded_unless_exact};

/// Hardware reduces the argument in its own precision, so the error grows with the argument.
double wave_error(const NumberFormat& format, const Bounded& x, double y) {
    const double slope = std::sqrt(std::max(1 - y * y, 0.0)) + x[0].error / 2;
    return std::min(slope, 1.0) * x[0].error + format.step() * (8 + 2 * x[0].reach());
}

/// A node of two operands. One that is repeated over the other plays `role`.
Lower binary(Operand (*apply)(Lowering&, const Operand&, const Operand&), InputUse::Role role) {
    return [=](Lowering& lowering) {
        const Operand result = apply(lowering, lowering.input(0), lowering.input(1));
        for (const Operand& operand : lowering.inputs()) {
            if (operand.count() < result.count()) lowering.note(operand, {.role = role});
        }
        return Operands{result};
    };
}

/// A kernel may round after each operand.
Operand accumulate(Lowering& lowering, Operand (*apply)(Lowering&, const Operand&, const Operand&)) {
    Operand result = lowering.input(0);
    const Operands operands = lowering.inputs();
    for (std::size_t number = 1; number < operands.size(); ++number)
        result = lowering.rounded(apply(lowering, result, operands[number]));
    return result;
}

Operands lower_power(Lowering& lowering) {
    const Operand& base = lowering.input(0);
    const Operand& exponent = lowering.input(1);
    const auto is_whole = [](double each) { return each >= 0 && each == std::trunc(each); };
    if (!exponent.known || !std::ranges::all_of(*exponent.known, is_whole))
        lowering.note(base, must_be_positive);
    return {map(lowering, is_floating(base.element) ? power : integer_power, {base, exponent})};
}

Operands lower_remainder(Lowering& lowering) {
    Function remainder{floored_remainder, unbounded_unless_exact};
    if (lowering.integer("fmod") != 0) remainder.value = [](const Plain& x) { return std::fmod(x[0], x[1]); };
    if (is_floating(lowering.input(0).element)) remainder.error = remainder_error;
    lowering.note(lowering.input(1), {.divides = true});
    return {map(lowering, remainder, lowering.inputs())};
}

Operands lower_clip(Lowering& lowering) {
    Operand x = lowering.input(0);
    if (lowering.has_input(1)) x = maximum(lowering, x, lowering.input(1));
    if (lowering.has_input(2)) x = minimum(lowering, x, lowering.input(2));
    return {x};
}

}  // namespace

Operand add(Lowering& lowering, const Operand& x, const Operand& y) {
    return map(lowering, addition, {x, y});
}

Operand subtract(Lowering& lowering, const Operand& x, const Operand& y) {
    return map(lowering, subtraction, {x, y});
}

Operand multiply(Lowering& lowering, const Operand& x, const Operand& y) {
    return x.step == y.step && x.shape == y.shape ? square(lowering, x)
                                                  : map(lowering, multiplication, {x, y});
}

Operand divide(Lowering& lowering, const Operand& x, const Operand& y) {
    lowering.note(y, {.divides = true});
    return map(lowering, is_floating(x.element) ? division : integer_division, {x, y});
}

Operand scale(Lowering& lowering, const Operand& x, double factor) {
    return factor == 1 ? x : multiply(lowering, x, lowering.scalar(factor, x.element));
}

Operand maximum(Lowering& lowering, const Operand& x, const Operand& y) {
    return map(lowering, larger_of, {x, y});
}

Operand minimum(Lowering& lowering, const Operand& x, const Operand& y) {
    return map(lowering, smaller_of, {x, y});
}

Operand magnitude(Lowering& lowering, const Operand& x) {
    return map(lowering, absolute, {x});
}

Operand square(Lowering& lowering, const Operand& x) {
    return map(lowering, squaring, {x});
}

Operand square_root(Lowering& lowering, const Operand& x) {
    lowering.note(x, must_be_positive);
    return map(lowering, root, {x});
}

Operand logarithm(Lowering& lowering, const Operand& x) {
    lowering.note(x, must_be_positive);
    return map(lowering, natural_logarithm, {x});
}

Operand add_bias(Lowering& lowering, const Operand& sum, const Operand& bias, Index terms) {
    require(broadcast_shape(sum.shape, bias.shape) == sum.shape, "its bias is larger than its result");
    lowering.note(bias, {.role = InputUse::Role::bias});
    return map(lowering, bias_addition,
               {lowering.rounded(sum), bias, lowering.scalar(static_cast<double>(terms), Element::i64)});
}

void add_arithmetic(LoweringTable& table) {
    table["Add"] = binary(add, InputUse::Role::bias);
    table["Sub"] = binary(subtract, InputUse::Role::bias);
    table["Mul"] = binary(multiply, InputUse::Role::scale);
    table["Div"] = binary(divide, InputUse::Role::scale);
    table["Pow"] = lower_power;
    table["Mod"] = lower_remainder;
    table["Clip"] = lower_clip;
    table["Sum"] = [](Lowering& lowering) { return Operands{accumulate(lowering, add)}; };
    table["Max"] = [](Lowering& lowering) { return Operands{accumulate(lowering, maximum)}; };
    table["Min"] = [](Lowering& lowering) { return Operands{accumulate(lowering, minimum)}; };
    table["Mean"] = [](Lowering& lowering) {
        const auto count = static_cast<double>(lowering.node().inputs.size());
        return Operands{divide(lowering, accumulate(lowering, add), lowering.scalar(count, Element::i64))};
    };
    table["Reciprocal"] = [](Lowering& lowering) {
        return Operands{divide(lowering, lowering.scalar(1, lowering.input(0).element), lowering.input(0))};
    };
    table["Sqrt"] = [](Lowering& lowering) { return Operands{square_root(lowering, lowering.input(0))}; };
    table["Log"] = [](Lowering& lowering) { return Operands{logarithm(lowering, lowering.input(0))}; };
    table["Abs"] = as_node(absolute);
    table["Neg"] = as_node(negation);
    table["Exp"] = as_node(exponential);
    table["Sin"] = as_node({[](const Plain& x) { return std::sin(x[0]); }, wave_error});
    table["Cos"] = as_node({[](const Plain& x) { return std::cos(x[0]); }, wave_error});
}

}  // namespace nnbench::graph
