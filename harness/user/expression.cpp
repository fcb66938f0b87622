#include "harness/user/expression.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <ranges>

#include <fmt/ranges.h>
#include <muParser.h>

namespace nnbench {

bool is_identifier(std::string_view text) {
    const auto fits = [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; };
    return !text.empty() && std::ranges::all_of(text, fits) && text.find_first_of("0123456789") != 0;
}

std::unique_ptr<mu::Parser> make_expression_parser() {
    auto parser = std::make_unique<mu::Parser>();
    parser->DefineFun("ceil", [](double value) { return std::ceil(value); });
    parser->DefineFun("floor", [](double value) { return std::floor(value); });
    parser->DefineFun("pow", [](double base, double exponent) { return std::pow(base, exponent); });
    parser->DefineOprt("%", [](double left, double right) { return std::fmod(left, right); }, mu::prMUL_DIV);
    parser->DefineInfixOprt("!", [](double value) { return value == 0 ? 1.0 : 0.0; });
    // muparser's own folding takes the operands of && and || as int, which loses large and small values.
    parser->EnableOptimizer(false);
    return parser;
}

Scope::Scope(Values values, std::string case_id)
    : values_(std::move(values)), case_id_(std::move(case_id)), parser_(make_expression_parser()) {
    // As constants, so that '=' where '==' was meant is an error and not an assignment.
    for (const auto& [name, value] : values_) parser_->DefineConst(name, value);
}

Scope::~Scope() = default;

double Scope::real(const Setting& expression) const {
    double value = 0;
    try {
        parser_->SetExpr(expression.text);
        value = parser_->Eval();
    } catch (const mu::ParserError& error) {
        const std::string names =
            error.GetCode() == mu::ecUNASSIGNABLE_TOKEN
                ? fmt::format(" The names are {}", fmt::join(std::views::keys(values_), ", "))
                : "";
        refuse(expression.origin,
               fmt::format("cannot evaluate '{}': {}{}", expression.text, error.GetMsg(), names));
    }
    if (parser_->GetNumResults() != 1)
        refuse(expression.origin, fmt::format("'{}' has a comma outside a function", expression.text));
    if (!std::isfinite(value)) refuse_value(expression, value, "and must be finite");
    return value;
}

Index Scope::whole(const Setting& expression, Index minimum) const {
    const double value = real(expression);
    if (value != std::floor(value))
        refuse_value(expression, value, "and must be a whole number; round it with ceil() or floor()");
    if (value < static_cast<double>(minimum))
        refuse_value(expression, value, fmt::format("and must be at least {}", minimum));
    if (value > static_cast<double>(max_whole)) refuse_value(expression, value, "which overflows 2^53");
    return static_cast<Index>(value);
}

void Scope::refuse_value(const Setting& expression, double value, std::string_view complaint) const {
    refuse(expression.origin,
           fmt::format("'{}' is {} for {}, {}", expression.text, value, case_id_, complaint));
}

}  // namespace nnbench
