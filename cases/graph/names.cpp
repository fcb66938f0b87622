#include "cases/graph/names.hpp"

#include <cctype>

#include <fmt/format.h>

#include "harness/core/names.hpp"

namespace nnbench::graph {

std::string Identifiers::add(std::string_view name, std::string_view stem) {
    constexpr std::size_t longest = 64;
    std::string plain;
    for (const char letter : name.substr(0, longest)) {
        if (std::isalnum(static_cast<unsigned char>(letter)) != 0) {
            plain += letter;
        } else if (!plain.empty() && !plain.ends_with('_')) {
            plain += '_';
        }
    }
    if (plain.ends_with('_')) plain.pop_back();
    if (plain.empty() || std::isdigit(static_cast<unsigned char>(plain.front())) != 0) plain.insert(0, stem);
    std::string unique = plain;
    for (int number = 1; !taken_.insert(lowercase(unique)).second; ++number)
        unique = fmt::format("{}_{}", plain, number);
    return unique;
}

void Identifiers::reserve(std::string_view name) {
    taken_.insert(lowercase(name));
}

}  // namespace nnbench::graph
