#include "cases/lists/benchdnn_tags.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "cases/lists/builder.hpp"

namespace nnbench {
namespace {

constexpr std::string_view first_tags =
    "abx ab abc abcd abcde abcdef nc tnc ncw nchw ncdhw oiw oihw oidhw goiw goihw goidhw";
constexpr std::string_view last_tags = "axb acb acdb acdeb nwc nhwc ndhwc owi ohwi odhwi gowi gohwi godhwi";

}  // namespace

std::expected<Layout, std::string> layout_of_tags(std::initializer_list<std::string_view> tags) {
    Layout layout = Layout::none;
    for (const std::string_view tag : tags) {
        if (tag == "any") continue;
        const Layout own = is_among(tag, first_tags) ? Layout::first : Layout::last;
        if (own == Layout::last && !is_among(tag, last_tags))
            return std::unexpected(fmt::format("layout {}", tag));
        if (layout != Layout::none && layout != own) return std::unexpected(skip_reason::mixed_layouts);
        layout = own;
    }
    return layout;
}

std::expected<std::string, std::string> axis_order_of_tag(std::string_view tag, std::size_t rank) {
    const std::string_view letters = std::string_view("abcdefghijkl").substr(0, rank);
    std::string order(tag == "any" || is_among(tag, first_tags) ? "x"
                      : is_among(tag, last_tags)                ? "axb"
                      : tag == "ntc"                            ? "bac"
                                                                : tag);
    // An x stands for the axes that are not named.
    if (const std::size_t at = order.find('x'); at != std::string::npos) {
        std::string rest(letters);
        std::erase_if(rest, [&](char letter) { return order.contains(letter); });
        order.replace(at, 1, rest);
    }
    if (order.size() != rank || !std::ranges::is_permutation(order, letters))
        return std::unexpected(fmt::format("layout {}", tag));
    return order;
}

}  // namespace nnbench
