#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "harness/core/arithmetic.hpp"

namespace nnbench::graph::starter {

/// A size or a coordinate, as an expression.
struct Integer {
    /// Implicit, so that numbers and expressions mix.
    Integer(Index value = 0) : code(std::to_string(value)), formula(code), fixed(value) {}
    Integer(std::string in_kernel, std::string in_manifest)
        : code(std::move(in_kernel)), formula(std::move(in_manifest)) {}

    std::string code;     ///< In the notation of dialect.hpp.
    std::string formula;  ///< Only a size has one.
    std::optional<Index> fixed;

    bool operator==(const Integer&) const = default;
};

using Integers = std::vector<Integer>;

Integer operator+(const Integer& left, const Integer& right);
Integer operator-(const Integer& left, const Integer& right);
Integer operator*(const Integer& left, const Integer& right);
/// Rounds down.
Integer operator/(const Integer& left, const Integer& right);
Integer operator%(const Integer& left, const Integer& right);

Integer product(std::span<const Integer> factors);
/// The place of an element in a dense tensor.
Integer flatten(const Integers& coordinates, const Integers& shape);
Integers unflatten(const Integer& place, const Integers& shape);

}  // namespace nnbench::graph::starter
