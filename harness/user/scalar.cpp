#include "harness/user/scalar.hpp"

#include <array>
#include <cmath>
#include <utility>

#include <fmt/format.h>

#include "harness/core/names.hpp"

namespace nnbench {
namespace {

template <typename Value>
std::string memory_of(const Value& value) {
    return {reinterpret_cast<const char*>(&value), sizeof value};
}

}  // namespace

std::string ScalarType::name() const {
    constexpr std::array letters{'u', 'i', 'f'};
    return fmt::format("{}{}", letters.at(std::to_underlying(kind)), bits);
}

bool has_type_mark(std::string_view text) {
    // The colon of a conditional never follows a lone word.
    return text.contains(':') && is_identifier(trim(text.substr(0, text.find(':'))));
}

Scalar parse_scalar(const Setting& item) {
    if (!has_type_mark(item.text)) return {.expression = item};
    const auto colon = item.text.find(':');
    const std::string_view mark = trim(std::string_view(item.text).substr(0, colon));
    const Setting expression{item.text.substr(colon + 1), item.origin};
    if (mark == "bool") return {{.bits = 8}, {fmt::format("({}) != 0", expression.text), item.origin}};
    for (const auto kind : {NumberKind::unsigned_integer, NumberKind::signed_integer, NumberKind::real}) {
        for (Index bits = kind == NumberKind::real ? 16 : 8; bits <= 64; bits *= 2) {
            if (const ScalarType type{kind, bits}; type.name() == mark) return {type, expression};
        }
    }
    refuse(
        item.origin,
        fmt::format("unknown type '{}'; the types are u8 to u64, i8 to i64, f16, f32, f64 and bool", mark));
}

Argument evaluate_scalar(const Scalar& scalar, const Scope& scope) {
    const auto& [type, expression] = scalar;
    if (type.kind == NumberKind::real) {
        const double value = scope.real(expression);
        if (type.bits == 64) return ByValue{memory_of(value)};
        if (std::isinf(round_to(type.bits == 16 ? DType::f16 : DType::f32, value)))
            scope.refuse_value(expression, value, "which overflows " + type.name());
        if (type.bits == 16) return ByValue{memory_of(static_cast<Half>(value))};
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
    if (type.bits < 32) {
        const Index end = Index{1} << (is_signed ? type.bits - 1 : type.bits);
        if (value >= end || value < -end)
            scope.refuse_value(expression, static_cast<double>(value), "which overflows " + type.name());
        return ByValue{memory_of(value).substr(0, type.bits / 8)};
    }
    if (is_signed && std::in_range<std::int32_t>(value)) return static_cast<std::int32_t>(value);
    if (!is_signed && std::in_range<std::uint32_t>(value)) return static_cast<std::uint32_t>(value);
    throw ScalarOverflow(fmt::format("{}: '{}' is {}, which overflows {}", expression.origin, expression.text,
                                     value, type.name()));
}

std::string bytes_of_scalar(const Argument& value) {
    return std::visit(
        []<typename Value>(const Value& held) -> std::string {
            if constexpr (std::is_same_v<Value, ByValue>) return held.bytes;
            if constexpr (std::is_arithmetic_v<Value>) return memory_of(held);
            return {};
        },
        value);
}

}  // namespace nnbench
