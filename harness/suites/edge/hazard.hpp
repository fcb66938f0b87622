#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "harness/core/shape_space.hpp"

namespace nnbench {

using Conditions = std::vector<Condition>;

/// Reads the column `hazard` of an edge case: terms joined by "&&", with spaces between all words. A term is
/// `QUANTITY OP NUMBER`, `QUANTITY OP QUANTITY`, or `QUANTITY % NUMBER OP 0`. Throws RequestError.
Conditions parse_hazard(std::string_view text, const ShapeSpace& space);

bool has_hazard(const Point& point, std::span<const Condition> hazard, const ShapeSpace& space);

}  // namespace nnbench
