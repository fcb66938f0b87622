#include "cases/graph/starter/integer.hpp"

#include <algorithm>
#include <ranges>

#include <fmt/format.h>

#include "harness/core/error.hpp"

namespace nnbench::graph::starter {
namespace {

std::string grouped_if(bool condition, const std::string& text) {
    return condition ? "(" + text + ")" : text;
}

bool is_sum(const std::string& text) {
    return text.find_first_of("+-") != std::string::npos;
}

/// For the operators that bind as a product does.
std::string joined(const std::string& left, std::string_view symbol, const std::string& right) {
    return fmt::format("{} {} {}", grouped_if(is_sum(left), left), symbol,
                       grouped_if(right.contains(' '), right));
}

}  // namespace

Integer operator+(const Integer& left, const Integer& right) {
    if (left.fixed && right.fixed) return *left.fixed + *right.fixed;
    if (left.fixed == 0) return right;
    if (right.fixed == 0) return left;
    if (right.fixed && *right.fixed < 0) return left - -*right.fixed;
    return {left.code + " + " + right.code, left.formula + " + " + right.formula};
}

Integer operator-(const Integer& left, const Integer& right) {
    if (left.fixed && right.fixed) return *left.fixed - *right.fixed;
    if (right.fixed == 0) return left;
    return {left.code + " - " + grouped_if(is_sum(right.code), right.code),
            left.formula + " - " + grouped_if(is_sum(right.formula), right.formula)};
}

Integer operator*(const Integer& left, const Integer& right) {
    if (left.fixed && right.fixed) return *left.fixed * *right.fixed;
    if (left.fixed == 1 || right.fixed == 0) return right;
    if (right.fixed == 1 || left.fixed == 0) return left;
    return {joined(left.code, "*", right.code), joined(left.formula, "*", right.formula)};
}

Integer operator/(const Integer& left, const Integer& right) {
    if (right.fixed && *right.fixed <= 0) throw RequestError("a size is divided by zero or less");
    if (left.fixed && right.fixed) return *left.fixed / *right.fixed;
    if (right.fixed == 1) return left;
    if (left == right) return 1;
    return {joined(left.code, "@div", right.code), "floor(" + joined(left.formula, "/", right.formula) + ")"};
}

Integer operator%(const Integer& left, const Integer& right) {
    if (right.fixed == 1) return 0;
    return {joined(left.code, "%", right.code), joined(left.formula, "%", right.formula)};
}

Integer product(std::span<const Integer> factors) {
    return std::ranges::fold_left(factors, Integer(1), std::multiplies());
}

Integer flatten(const Integers& coordinates, const Integers& shape) {
    Integer place;
    for (const auto& [coordinate, size] : std::views::zip(coordinates, shape))
        place = size.fixed == 1 ? place : place * size + coordinate;
    return place;
}

Integers unflatten(const Integer& place, const Integers& shape) {
    Integers coordinates;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        const Integer slower = place / product(std::span(shape).subspan(axis + 1));
        coordinates.push_back(axis == 0 && shape[axis].fixed != 1 ? slower : slower % shape[axis]);
    }
    return coordinates;
}

}  // namespace nnbench::graph::starter
