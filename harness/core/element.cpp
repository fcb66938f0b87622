#include "harness/core/element.hpp"

#include <array>
#include <utility>

#include "harness/core/names.hpp"

namespace nnbench {
namespace {

constexpr std::array<std::string_view, 2> dtype_names{"f16", "f32"};
constexpr std::array<std::string_view, 3> layout_names{"", "first", "last"};

}  // namespace

std::string_view to_string(DType dtype) {
    return dtype_names.at(std::to_underlying(dtype));
}

std::string_view to_string(Layout layout) {
    return layout_names.at(std::to_underlying(layout));
}

DType parse_dtype(std::string_view text) {
    return static_cast<DType>(choose("dtype", text, dtype_names));
}

Layout parse_layout(std::string_view text) {
    return static_cast<Layout>(1 + choose("layout", text, std::span(layout_names).subspan(1)));
}

}  // namespace nnbench
