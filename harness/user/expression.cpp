#include "harness/user/expression.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <ranges>
#include <vector>

#include <fmt/ranges.h>
#include <muParser.h>

namespace nnbench {
namespace {

/// As in C, 1 < n < 5 would compare a truth value with 5, and always hold.
bool chains_comparisons(std::string_view text) {
    // For each open bracket, whether the term that it is in has compared already.
    std::vector<bool> has_compared{false};
    for (std::size_t at = 0; at < text.size(); ++at) {
        const char letter = text[at];
        const bool has_equals = text.substr(at + 1).starts_with('=');
        if (letter == '(') has_compared.push_back(false);
        if (letter == ')' && has_compared.size() > 1) has_compared.pop_back();
        if (std::string_view("&|?:,").contains(letter)) has_compared.back() = false;
        const bool compares =
            letter == '<' || letter == '>' || (has_equals && (letter == '=' || letter == '!'));
        if (!compares) continue;
        if (has_compared.back()) return true;
        has_compared.back() = true;
    }
    return false;
}

}  // namespace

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
    if (chains_comparisons(expression.text))
        refuse(
            expression.origin,
            fmt::format("'{}' chains comparisons; join them with &&, as in 1 < n && n < 5", expression.text));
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
