#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <string>
#include <string_view>

namespace nnbench {

std::string lowercase(std::string_view text);
std::string_view trim(std::string_view text);

/// The position of `text` among `names`, in any letter case. Throws RequestError that names `what`
/// and lists the choices.
std::size_t choose(std::string_view what, std::string_view text, std::span<const std::string_view> names);

/// The same among values that have a `to_string`.
template <typename Value, std::size_t count>
Value choose_value(std::string_view what, std::string_view text, const std::array<Value, count>& values) {
    std::array<std::string_view, count> names;
    for (std::size_t index = 0; index < count; ++index) names[index] = to_string(values[index]);
    return values[choose(what, text, names)];
}

}  // namespace nnbench
