#include "harness/core/layout.hpp"

#include <array>
#include <utility>

#include "harness/core/names.hpp"

namespace nnbench {

std::string_view to_string(Layout layout) {
    constexpr std::array<std::string_view, 3> names{"", "first", "last"};
    return names.at(std::to_underlying(layout));
}

Layout parse_layout(std::string_view text) {
    return choose_value("layout", text, std::array{Layout::first, Layout::last});
}

}  // namespace nnbench
