#pragma once

#include <cstdint>
#include <span>

namespace nnbench {

/// Sizes and indices are signed, so that padding and differences need no care.
using Index = std::int64_t;

/// The largest size, and the largest product of sizes, that a case may have. A double holds it exactly.
inline constexpr Index max_index = Index{1} << 48;

constexpr Index ceil_div(Index value, Index divisor) {
    return (value + divisor - 1) / divisor;
}

constexpr Index round_up(Index value, Index multiple) {
    return ceil_div(value, multiple) * multiple;
}

/// Throws RequestError past `max_index`.
Index checked_product(std::span<const Index> factors);

}  // namespace nnbench
