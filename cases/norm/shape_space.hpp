#pragma once

#include <span>
#include <string_view>

#include "harness/core/shape_space.hpp"

namespace nnbench::norm {

/// A key whose value is one of two or three words. The first is the default.
struct Choice {
    std::string_view key;
    std::span<const std::string_view> names;
};

ShapeSpace layer_space(std::span<const Choice> choices);
ShapeSpace group_space(std::span<const Choice> choices);

}  // namespace nnbench::norm
