#include "harness/user/scalar.hpp"

#include <array>
#include <bit>
#include <cmath>
#include <utility>

#include <fmt/format.h>

#include "harness/core/names.hpp"

namespace nnbench {

std::string ScalarType::name() const {
    constexpr std::array letters{'u', 'i', 'f'};
    return fmt::format("{}{}", letters.at(std::to_underlying(kind)), bits);
}

Scalar parse_scalar(const Setting& item) {
    // The colon of a conditional never follows a lone word.
    const auto colon = item.text.find(':');
    const std::string_view mark = trim(std::string_view(item.text).substr(0, colon));
    if (colon == std::string::npos || !is_identifier(mark)) return {.expression = item};
    for (const auto kind : {NumberKind::unsigned_integer, NumberKind::signed_integer, NumberKind::real}) {
        for (const ScalarType type : {ScalarType{kind, 32}, ScalarType{kind, 64}}) {
            if (type.name() == mark) return {type, {item.text.substr(colon + 1), item.origin}};
        }
    }
    refuse(item.origin, fmt::format("unknown type '{}'; the types are u32, i32, f32, u64, i64, f64", mark));
}

Argument evaluate_scalar(const Scalar& scalar, const Scope& scope) {
    const auto& [type, expression] = scalar;
    if (type.kind == NumberKind::real) {
        const double value = scope.real(expression);
        if (type.bits == 64) return std::bit_cast<std::int64_t>(value);
        if (std::isinf(static_cast<float>(value)))
            scope.refuse_value(expression, value, "which overflows f32");
        return static_cast<float>(value);
    }
    if (const double value = scope.real(expression); value != std::floor(value)) {
        scope.refuse_value(
            expression, value,
            fmt::format("and is passed as {}; mark it f32: or round it with ceil() or floor()", type.name()));
    }
    const bool is_signed = type.kind == NumberKind::signed_integer;
    const Index value = scope.whole(expression, is_signed ? -Scope::max_whole : 0);
    if (type.bits == 64) return value;
    if (is_signed && std::in_range<std::int32_t>(value)) return static_cast<std::int32_t>(value);
    if (!is_signed && std::in_range<std::uint32_t>(value)) return static_cast<std::uint32_t>(value);
    throw ScalarOverflow(fmt::format("{}: '{}' is {}, which overflows {}", expression.origin, expression.text,
                                     value, type.name()));
}

}  // namespace nnbench
