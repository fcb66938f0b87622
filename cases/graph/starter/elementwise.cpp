#include <array>
#include <cmath>
#include <ranges>

#include <fmt/ranges.h>

#include "cases/graph/starter/dialect.hpp"
#include "cases/graph/starter/node_writer.hpp"
#include "harness/core/error.hpp"

namespace nnbench::graph::starter {
namespace {

/// {a} and {b} are the attributes alpha and beta.
constexpr auto plain_formulas = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"Abs", "@max($0, -$0)"},
    {"And", "$0 * $1"},
    {"Ceil", "@ceil($0)"},
    {"Elu", "@pick($0 < 0.0, {a} * (@exp(@min($0, 0.0)) - 1.0), $0)"},
    {"Equal", "@pick($0 == $1, 1.0, 0.0)"},
    {"Erf", "2.0 * @normal(1.41421356 * $0) - 1.0"},
    {"Exp", "@exp($0)"},
    {"Floor", "@floor($0)"},
    {"Greater", "@pick($0 > $1, 1.0, 0.0)"},
    {"GreaterOrEqual", "@pick($0 >= $1, 1.0, 0.0)"},
    {"HardSigmoid", "@min(@max({a} * $0 + {b}, 0.0), 1.0)"},
    {"HardSwish", "$0 * @min(@max($0 / 6.0 + 0.5, 0.0), 1.0)"},
    {"LeakyRelu", "@pick($0 < 0.0, {a} * $0, $0)"},
    {"Less", "@pick($0 < $1, 1.0, 0.0)"},
    {"LessOrEqual", "@pick($0 <= $1, 1.0, 0.0)"},
    {"Log", "@log($0)"},
    {"Mish", "$0 * @tanh(@softplus($0))"},
    {"Neg", "-$0"},
    {"Not", "1.0 - $0"},
    {"Or", "@max($0, $1)"},
    {"PRelu", "@pick($0 < 0.0, $1 * $0, $0)"},
    {"Reciprocal", "1.0 / $0"},
    {"Relu", "@max($0, 0.0)"},
    {"Sigmoid", "@sigmoid($0)"},
    {"Sign", "@pick($0 > 0.0, 1.0, @pick($0 < 0.0, -1.0, 0.0))"},
    {"Softplus", "@softplus($0)"},
    {"Softsign", "$0 / (1.0 + @max($0, -$0))"},
    {"Sqrt", "@sqrt($0)"},
    {"Swish", "$0 * @sigmoid({a} * $0)"},
    {"Tanh", "@tanh($0)"},
    {"Where", "@pick($0 != 0.0, $1, $2)"},
    {"Xor", "@pick($0 != $1, 1.0, 0.0)"},
});

Lazy write_arithmetic(const NodeWriter& w, char symbol) {
    const Lazy& left = w.input(0);
    const Lazy& right = w.input(1);
    if (left.sizes && right.sizes && left.sizes->size() == 1 && right.sizes->size() == 1) {
        const Integer& a = left.sizes->front();
        const Integer& b = right.sizes->front();
        return w.list({symbol == '+'   ? a + b
                       : symbol == '-' ? a - b
                       : symbol == '*' ? a * b
                                       : a / b},
                      left.shape.empty() && right.shape.empty());
    }
    if (symbol == '/' && left.is_integer) throw RequestError("it divides integers");
    return w.map(fmt::format("$0 {} $1", symbol), {left, right});
}

Lazy write_power(const NodeWriter& w) {
    const double exponent = w.input(1).constant.value_or(NAN);
    const double size = std::abs(exponent);
    std::string formula = "@exp($1 * @log($0))";
    if (size == 0.5) formula = "@sqrt($0)";
    if (size >= 1 && size <= 8 && size == std::floor(size))
        formula = fmt::to_string(fmt::join(std::views::repeat("$0", static_cast<int>(size)), " * "));
    if (exponent < 0 && !formula.contains("$1")) formula = fmt::format("1.0 / ({})", formula);
    return w.map(formula, w.inputs());
}

Lazy write_clip(const NodeWriter& w) {
    const auto limit = [&](std::size_t number, std::string_view name, double otherwise) {
        return w.has_input(number) ? w.input(number) : w.scalar(w.real(name, otherwise));
    };
    return w.map("@min(@max($0, $1), $2)",
                 {w.input(0), limit(1, "min", -HUGE_VAL), limit(2, "max", HUGE_VAL)});
}

Lazy write_cast(const NodeWriter& w) {
    // ONNX's numbers for the element types.
    constexpr Index int32 = 6, int64 = 7, boolean = 9;
    const Index to = w.node.type == "CastLike" ? (w.input(1).is_integer ? int64 : 0) : w.integer("to");
    const bool to_integer = to == int32 || to == int64;
    Lazy cast = w.input(0);
    if (to == boolean) cast = w.map("@pick($0 != 0.0, 1.0, 0.0)", {cast});
    if (to_integer && !cast.is_integer) cast = w.map("@pick($0 < 0.0, @ceil($0), @floor($0))", {cast});
    cast.is_integer = to_integer || to == boolean;
    if (!to_integer) cast.sizes.reset();
    return cast;
}

}  // namespace

void add_elementwise_rules(Rules& rules) {
    for (const auto& [type, formula] : plain_formulas) {
        rules[std::string(type)] = [formula](const NodeWriter& w) -> Lazies {
            return {w.map(fmt::format(fmt::runtime(formula), fmt::arg("a", literal(w.real("alpha"))),
                                      fmt::arg("b", literal(w.real("beta")))),
                          w.inputs())};
        };
    }
    for (const auto& [type, symbol] : {std::pair{"Add", '+'}, {"Sub", '-'}, {"Mul", '*'}, {"Div", '/'}})
        rules[type] = [symbol](const NodeWriter& w) -> Lazies { return {write_arithmetic(w, symbol)}; };
    for (const auto& [type, formula] :
         {std::pair{"Max", "@max($0, $1)"}, {"Min", "@min($0, $1)"}, {"Sum", "$0 + $1"}}) {
        rules[type] = [formula](const NodeWriter& w) -> Lazies {
            Lazy result = w.input(0);
            for (const Lazy& next : w.inputs() | std::views::drop(1)) result = w.map(formula, {result, next});
            return {result};
        };
    }
    rules["Gelu"] = [](const NodeWriter& w) -> Lazies {
        return {w.map(w.text("approximate") == "tanh"
                          ? "$0 * @sigmoid($0 * (1.5957691 + 0.071354816 * $0 * $0))"
                          : "$0 * @normal($0)",
                      w.inputs())};
    };
    rules["Pow"] = [](const NodeWriter& w) -> Lazies { return {write_power(w)}; };
    rules["Clip"] = [](const NodeWriter& w) -> Lazies { return {write_clip(w)}; };
    rules["Cast"] = rules["CastLike"] = [](const NodeWriter& w) -> Lazies { return {write_cast(w)}; };
}

}  // namespace nnbench::graph::starter
