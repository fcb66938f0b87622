#pragma once

#include <expected>
#include <initializer_list>
#include <string>
#include <string_view>

#include "harness/core/layout.hpp"

// benchdnn's names for the order of a tensor's axes. Each error is a reason to skip the problem.
namespace nnbench {

/// Channels first or last, or `none` if all the tags leave it to the library.
std::expected<Layout, std::string> layout_of_tags(std::initializer_list<std::string_view> tags);

/// The axes as the letters from 'a' on, slowest first. "any" is taken for the plain order.
std::expected<std::string, std::string> axis_order_of_tag(std::string_view tag, std::size_t rank);

}  // namespace nnbench
