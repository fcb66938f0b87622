#include "cases/graph/metadata.hpp"

#include <array>
#include <cmath>
#include <limits>

#include <fmt/format.h>

#include "harness/core/error.hpp"
#include "harness/core/names.hpp"

namespace nnbench::graph {
namespace {

/// By the graph's own name or by ours.
std::size_t key_named(const Signature& signature, std::string_view name) {
    if (const auto key = signature.key_of({std::string(name)})) return *key;
    if (signature.keys.empty()) throw RequestError("the graph has no symbolic axis");
    std::vector<std::string_view> names;
    names.reserve(signature.keys.size());
    for (const SizeKey& key : signature.keys) names.emplace_back(key.name);
    return choose("axis", name, names);
}

std::size_t input_named(const Signature& signature, std::string_view name) {
    std::vector<std::string_view> names;
    for (const Port& input : signature.graph.inputs) {
        if (input.name == name) return names.size();
        names.emplace_back(signature.tensors[names.size()].name);
    }
    return choose("input", name, names);
}

double parse_end(std::string_view text) {
    const std::string word = lowercase(trim(text));
    if (word == "inf" || word == "+inf") return HUGE_VAL;
    if (word == "-inf") return -HUGE_VAL;
    Parameters end{{"an end", word}};
    return ParameterReader(end).real("an end", -1e38, 1e38);
}

Domain parse_domain(const Signature& signature, std::string_view text) {
    constexpr std::string_view below = "below ";
    if (lowercase(text) == "positive") return {{.low = std::numeric_limits<double>::min()}};
    if (lowercase(text).starts_with(below)) {
        const std::string_view limit = trim(text.substr(below.size()));
        if (limit.find_first_of("-0123456789") == 0)
            return {{0, static_cast<double>(parse_integer("the limit", limit) - 1)}};
        return {{.low = 0}, key_named(signature, limit)};
    }
    const std::size_t dots = text.find("..");
    if (dots == std::string_view::npos || text.contains("..."))
        throw RequestError(fmt::format("{:?} must be positive, LOW..HIGH, below N or below AXIS", text));
    const InputRange range{parse_end(text.substr(0, dots)), parse_end(text.substr(dots + 2))};
    if (range.low > range.high || range.low == HUGE_VAL || range.high == -HUGE_VAL)
        throw RequestError(fmt::format("{:?} holds no value", text));
    return {range};
}

void apply_entry(Signature& signature, std::string_view entry, std::string_view value) {
    enum class Property { example, least, multiple, domain };
    constexpr std::array<std::string_view, 4> names{"default", "least", "multiple", "domain"};
    const std::size_t dot = std::min(entry.find('.'), entry.size());
    const auto property = static_cast<Property>(choose("property", entry.substr(0, dot), names));
    const std::string_view subject = entry.substr(std::min(dot + 1, entry.size()));
    const auto key = [&]() -> SizeKey& { return signature.keys[key_named(signature, subject)]; };
    switch (property) {
        case Property::example:
            key().example = parse_integer("a size", value);
            break;
        case Property::least:
            key().least = parse_integer("a size", value, 1, Index{1} << 28);
            break;
        case Property::multiple:
            key().multiple = parse_integer("a size", value, 1, Index{1} << 28);
            break;
        case Property::domain:
            signature.tensors[input_named(signature, subject)].domain = parse_domain(signature, trim(value));
            break;
    }
}

}  // namespace

void apply_metadata(Signature& signature) {
    constexpr std::string_view prefix = "nnbench.";
    for (const auto& [entry, value] : signature.graph.metadata) {
        if (!lowercase(entry).starts_with(prefix)) continue;
        try {
            apply_entry(signature, std::string_view(entry).substr(prefix.size()), value);
        } catch (const RequestError& error) {
            throw RequestError(fmt::format("its metadata {:?}: {}", entry, error.what()));
        }
    }
}

}  // namespace nnbench::graph
