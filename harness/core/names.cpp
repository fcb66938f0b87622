#include "harness/core/names.hpp"

#include <algorithm>
#include <cctype>

#include <fmt/ranges.h>

#include "harness/core/error.hpp"

namespace nnbench {

std::string lowercase(std::string_view text) {
    std::string lower(text);
    for (char& letter : lower) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
    return lower;
}

std::string_view trim(std::string_view text) {
    constexpr std::string_view blanks = " \t\r\n";
    const auto first = text.find_first_not_of(blanks);
    if (first == std::string_view::npos) return {};
    return text.substr(first, text.find_last_not_of(blanks) - first + 1);
}

std::size_t choose(std::string_view what, std::string_view text, std::span<const std::string_view> names) {
    const auto found = std::ranges::find(names, lowercase(trim(text)));
    if (found == names.end()) {
        throw RequestError(
            fmt::format("unknown {} '{}'; the choices are {}", what, text, fmt::join(names, ", ")));
    }
    return found - names.begin();
}

}  // namespace nnbench
