#include "harness/user/binaries/symbols.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <memory>
#include <ranges>

#include <cxxabi.h>
#include <fmt/ranges.h>

#include "harness/core/error.hpp"
#include "harness/core/names.hpp"

namespace nnbench {
namespace {

constexpr std::string_view marker_start = "void nnbench_marker<&";

std::string demangle(const std::string& symbol) {
    if (!symbol.starts_with("_Z")) return symbol;
    const std::unique_ptr<char, decltype(&std::free)> text(
        abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr), std::free);
    std::string name = text ? text.get() : symbol;
    constexpr std::string_view anonymous = "(anonymous namespace)::";
    for (auto at = name.find(anonymous); at != std::string::npos; at = name.find(anonymous))
        name.erase(at, anonymous.size());
    return name;
}

/// The parts between the separators that are outside all brackets.
std::vector<std::string_view> split_outside_brackets(std::string_view text, char separator) {
    std::vector<std::string_view> parts;
    std::size_t start = 0;
    int depth = 0;
    for (std::size_t at = 0; at < text.size(); ++at) {
        if (text[at] == separator && depth == 0) {
            parts.push_back(text.substr(start, at - start));
            start = at + 1;
        }
        if (text[at] == '(' || text[at] == '<') ++depth;
        if (text[at] == ')' || text[at] == '>') --depth;
    }
    parts.push_back(text.substr(start));
    return parts;
}

/// "ns::step<float>", from "void ns::step<float>(float*)".
std::string function_name(std::string_view declaration) {
    return std::string(split_outside_brackets(split_outside_brackets(declaration, '(').front(), ' ').back());
}

ParameterType type_named(std::string_view name) {
    if (name.ends_with('*') || name.ends_with('&')) {
        name.remove_suffix(1);
        if (constexpr std::string_view constant = " const"; name.ends_with(constant))
            name.remove_suffix(constant.size());
        return {8, false, true, std::string(name)};
    }
    if (name == "float" || name == "double") return {name == "float" ? 4 : 8, true, false};
    if (name.starts_with("unsigned ") || name.starts_with("signed ")) name.remove_prefix(name.find(' ') + 1);
    constexpr auto integers = std::to_array<std::pair<std::string_view, Index>>(
        {{"bool", 1}, {"char", 1}, {"short", 2}, {"int", 4}, {"long", 8}, {"long long", 8}});
    for (const auto& [integer, bytes] : integers) {
        if (name == integer) return {bytes, false, false};
    }
    return {};
}

std::string without_spaces(std::string_view text) {
    std::string packed(text);
    std::erase(packed, ' ');
    return packed;
}

}  // namespace

bool ParameterType::points_to_other_real_than(DType dtype) const {
    constexpr auto reals =
        std::to_array<std::pair<std::string_view, DType>>({{"float", DType::f32},
                                                           {"__half", DType::f16},
                                                           {"_Float16", DType::f16},
                                                           {"__nv_bfloat16", DType::bf16},
                                                           {"hip_bfloat16", DType::bf16},
                                                           {"__hip_bfloat16", DType::bf16}});
    return pointee == "double" || std::ranges::any_of(reals, [&](const auto& real) {
               return real.first == pointee && real.second != dtype;
           });
}

bool ParameterType::agrees_with(const ParameterType& other) const {
    const auto agree = [](const auto& left, const auto& right) { return !left || !right || *left == *right; };
    return agree(bytes, other.bytes) && agree(is_real, other.is_real) && agree(is_pointer, other.is_pointer);
}

std::string ParameterType::description() const {
    if (is_pointer == true) return "a pointer";
    const char* kind = "a value";
    if (is_real == true) kind = "a floating-point number";
    if (is_real == false) kind = is_pointer == false ? "an integer" : "an integer or pointer";
    return bytes ? fmt::format("{} of {} bytes", kind, *bytes) : kind;
}

std::string name_of_symbol(const std::string& symbol) {
    return function_name(demangle(symbol));
}

std::optional<std::vector<ParameterType>> parameters_of_symbol(const std::string& symbol) {
    const std::string declaration = demangle(symbol);
    const auto parts = split_outside_brackets(declaration, '(');
    if (parts.size() != 2 || !parts.back().ends_with(')')) return std::nullopt;
    const std::string_view list = parts.back().substr(0, parts.back().size() - 1);
    std::vector<ParameterType> types;
    if (list.empty()) return types;
    for (const std::string_view name : split_outside_brackets(list, ','))
        types.push_back(type_named(trim(name)));
    return types;
}

std::size_t find_symbol(std::span<const std::string> symbols, std::string_view entry) {
    if (const auto same = std::ranges::find(symbols, entry); same != symbols.end())
        return same - symbols.begin();
    std::vector<std::string> names;
    std::vector<std::string> matches;
    std::size_t position = 0;
    for (const std::string& symbol : symbols) {
        const std::string& name = names.emplace_back(name_of_symbol(symbol));
        if (without_spaces(name) != without_spaces(entry) && name.substr(0, name.find('<')) != entry)
            continue;
        position = names.size() - 1;
        matches.push_back(fmt::format("{} ({})", symbol, demangle(symbol)));
    }
    if (matches.size() == 1) return position;
    constexpr int most_listed = 20;
    if (!matches.empty()) {
        throw RequestError(fmt::format("the entry '{}' names several functions; give one's symbol: {}", entry,
                                       fmt::join(matches | std::views::take(most_listed), ", ")));
    }
    throw RequestError(fmt::format("there is no entry '{}'; it has {}{}{}", entry,
                                   names.empty() ? "none" : "",
                                   fmt::join(names | std::views::take(most_listed), ", "),
                                   names.size() > most_listed ? " and more" : ""));
}

std::size_t find_marked_symbol(std::span<const std::string> symbols) {
    std::vector<std::string> declarations(symbols.size());
    std::ranges::transform(symbols, declarations.begin(), demangle);
    const auto marker =
        std::ranges::find_if(declarations, [](auto& text) { return text.starts_with(marker_start); });
    if (marker == declarations.end())
        throw RequestError("the compiler's output does not tell the entry's symbol");
    // The argument is spelt "&name" or "&(declaration)".
    std::string_view target =
        trim(std::string_view(*marker).substr(marker_start.size(), marker->rfind('>') - marker_start.size()));
    if (target.starts_with('(')) target = target.substr(1, target.size() - 2);
    const std::string name = function_name(target);
    // The symbol of an extern "C" function has no namespace.
    for (const std::string& wanted : {name, name.substr(name.rfind(':') + 1)}) {
        const auto found = std::ranges::find(declarations, wanted, function_name);
        if (found != declarations.end()) return found - declarations.begin();
    }
    throw RequestError(
        fmt::format("the entry {} is not a __global__ function; a host function needs [call]", name));
}

}  // namespace nnbench
