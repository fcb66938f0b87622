#include "references/graph/operators/activations.hpp"

#include "references/graph/operators/arithmetic.hpp"
#include "references/graph/operators/map.hpp"
#include "references/rules/map.hpp"

namespace nnbench::graph {
namespace {

using Plain = Function::Plain;
using Bounded = Function::Bounded;

double sigmoid_of(double x) {
    return 1 / (1 + std::exp(-x));
}

double softplus_of(double x) {
    return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x)));
}

double mish_of(double x) {
    return x * std::tanh(softplus_of(x));
}

double gelu_of(double x) {
    return rules::gelu(format_of(DType::f32), rules::exact(x)).value;
}

double gelu_tanh_of(double x) {
    return rules::gelu_tanh(format_of(DType::f32), rules::exact(x)).value;
}

double hard_swish_of(double x) {
    return x * std::clamp(x / 6 + 0.5, 0.0, 1.0);
}

double tanh_of(double x) {
    return std::tanh(x);
}

double erf_of(double x) {
    return std::erf(x);
}

/// A function that levels off, and errs as `sigmoids` sigmoids do.
template <double (*f)(double), int sigmoids>
constexpr Function saturating_function{[](const Plain& x) { return f(x[0]); },
                                       [](const NumberFormat& format, const Bounded& x, double y) {
                                           return carried_error(f, x[0], y) +
                                                  sigmoids * rules::sigmoid_steps * format.step();
                                       }};

/// x times a gate that errs as `sigmoids` sigmoids do. Its least value is at `turning_point`.
template <double (*f)(double), int sigmoids, const double& turning_point>
constexpr Function gated_function{[](const Plain& x) { return f(x[0]); },
                                  [](const NumberFormat& format, const Bounded& x, double y) {
                                      return carried_error(f, x[0], y, {turning_point}) +
                                             sigmoids * rules::sigmoid_steps * format.step() * x[0].reach();
                                  }};

constexpr double least_of_gelu = -0.7517915246;
constexpr double least_of_gelu_tanh = -0.7524614220;
constexpr double least_of_mish = -1.1924312145;
constexpr double least_of_hard_swish = -1.5;

constexpr Function rectifier{
    [](const Plain& x) { return x[0] < 0 ? 0 : x[0]; },
    [](const NumberFormat&, const Bounded& x, double) { return rules::relu(x[0]).error; },
    {.kind = Traits::Kind::selects, .keeps_integers = true, .has_threshold_at_zero = true}};

/// The second operand is the slope below zero.
constexpr Function leaky_rectifier{
    [](const Plain& x) { return x[0] < 0 ? x[0] * x[1] : x[0]; },
    [](const NumberFormat& format, const Bounded& x, double) {
        const rules::Bounded<> below = rules::relu<double>({-x[0].value, x[0].error});
        const double leak = below.reach() == 0 ? 0 : rules::multiply(format, below, x[1]).error;
        return std::max(rules::relu(x[0]).error, leak);
    },
    {.keeps_integers = true, .has_threshold_at_zero = true}};

/// The second operand is the level that it falls to. exp(x) − 1 errs by steps of 1.
constexpr Function exponential_unit{
    [](const Plain& x) { return x[0] < 0 ? x[1] * std::expm1(x[0]) : x[0]; },
    [](const NumberFormat& format, const Bounded& x, double y) {
        const auto f = [&](double each) { return each < 0 ? x[1].value * std::expm1(each) : each; };
        const double own = x[0].value < x[0].error ? 6 * format.step() * x[1].reach() + x[1].error : 0;
        return carried_error(f, x[0], y, {0}) + own;
    }};

/// The errors of exp and log come to steps of 1 and of the result.
constexpr Function soft_plus{[](const Plain& x) { return softplus_of(x[0]); },
                             [](const NumberFormat& format, const Bounded& x, double y) {
                                 const double carried = carried_error(softplus_of, x[0], y);
                                 return carried + format.step() * (13 + 6 * (y + carried));
                             }};

constexpr Function soft_sign{[](const Plain& x) { return x[0] / (1 + std::abs(x[0])); },
                             [](const NumberFormat& format, const Bounded& x, double y) {
                                 const auto f = [](double each) { return each / (1 + std::abs(each)); };
                                 return rules::rounded<double>(format, {y, carried_error(f, x[0], y)},
                                                               1 + rules::division_steps)
                                     .error;
                             }};

Operand attribute_of(Lowering& lowering, std::string_view name) {
    return lowering.scalar(lowering.real(name), lowering.input(0).element);
}

Operands lower_hard_sigmoid(Lowering& lowering) {
    const Operand& x = lowering.input(0);
    const Operand line =
        add(lowering, scale(lowering, x, lowering.real("alpha")), attribute_of(lowering, "beta"));
    return {minimum(lowering, map(lowering, rectifier, {line}), lowering.scalar(1, x.element))};
}

Operands lower_gelu(Lowering& lowering) {
    const std::string form = lowering.text("approximate");
    require(form == "none" || form == "tanh", "approximate must be none or tanh");
    return {map(lowering,
                form == "none" ? gated_function<gelu_of, 1, least_of_gelu>
                               : gated_function<gelu_tanh_of, 1, least_of_gelu_tanh>,
                lowering.inputs())};
}

}  // namespace

Operand hyperbolic_tangent(Lowering& lowering, const Operand& x) {
    return map(lowering, saturating_function<tanh_of, 2>, {x});
}

void add_activations(LoweringTable& table) {
    table["Relu"] = as_node(rectifier);
    table["Sigmoid"] = as_node(saturating_function<sigmoid_of, 1>);
    // Each spans twice the sigmoid's range.
    table["Tanh"] = as_node(saturating_function<tanh_of, 2>);
    table["Erf"] = as_node(saturating_function<erf_of, 2>);
    table["Softplus"] = as_node(soft_plus);
    table["Softsign"] = as_node(soft_sign);
    // Its gate is a tanh of a softplus.
    table["Mish"] = as_node(gated_function<mish_of, 4, least_of_mish>);
    table["HardSwish"] = as_node(gated_function<hard_swish_of, 1, least_of_hard_swish>);
    table["HardSigmoid"] = lower_hard_sigmoid;
    table["Gelu"] = lower_gelu;
    table["LeakyRelu"] = [](Lowering& lowering) {
        return Operands{map(lowering, leaky_rectifier, {lowering.input(0), attribute_of(lowering, "alpha")})};
    };
    table["PRelu"] = [](Lowering& lowering) {
        lowering.note(lowering.input(1), {.role = InputUse::Role::scale});
        return Operands{map(lowering, leaky_rectifier, lowering.inputs())};
    };
    table["Elu"] = [](Lowering& lowering) {
        return Operands{
            map(lowering, exponential_unit, {lowering.input(0), attribute_of(lowering, "alpha")})};
    };
    table["Selu"] = [](Lowering& lowering) {
        const Operand unit =
            map(lowering, exponential_unit, {lowering.input(0), attribute_of(lowering, "alpha")});
        return Operands{scale(lowering, unit, lowering.real("gamma"))};
    };
}

}  // namespace nnbench::graph
