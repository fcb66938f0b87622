#include "harness/core/parameters.hpp"

#include <charconv>
#include <cmath>
#include <optional>
#include <ranges>

#include <fmt/format.h>

#include "harness/core/error.hpp"
#include "harness/core/names.hpp"

namespace nnbench {
namespace {

std::optional<double> parse_number(std::string_view text) {
    text = trim(text);
    if (text.starts_with('+')) text.remove_prefix(1);
    double value = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
    if (error != std::errc() || end != text.end() || !std::isfinite(value)) return std::nullopt;
    return value + 0.0;  // Turns -0 into 0.
}

}  // namespace

Index parse_integer(std::string_view key, std::string_view text, Index minimum, Index maximum) {
    // Spreadsheets and data frames write whole numbers as 64.0 and 1e6.
    const auto value = parse_number(text);
    if (!value || *value != std::floor(*value)) {
        throw RequestError(fmt::format("{} must be a whole number, not '{}'", key, text));
    }
    if (const auto point = trim(text).find('.'); point <= 3 && trim(text).substr(point) == ".000") {
        throw RequestError(
            fmt::format("{} is '{}', which may have a thousands separator; write plain digits", key, text));
    }
    if (*value < static_cast<double>(minimum)) {
        throw RequestError(fmt::format("{} must be at least {}, not {}", key, minimum, text));
    }
    if (*value > static_cast<double>(maximum)) {
        throw RequestError(fmt::format("{} is {}, which overflows the limit of {}", key, text, maximum));
    }
    return static_cast<Index>(*value);
}

Index ParameterReader::integer(std::string_view key, Index minimum, Index maximum) {
    const Index value = parse_integer(key, parameters_.at(std::string(key)), minimum, maximum);
    rewrite(key, std::to_string(value));
    return value;
}

double ParameterReader::real(std::string_view key, double minimum, double maximum) {
    const std::string& text = parameters_.at(std::string(key));
    const auto value = parse_number(text);
    if (!value || *value < minimum || *value > maximum) {
        throw RequestError(
            fmt::format("{} must be a number from {} to {}, not '{}'", key, minimum, maximum, text));
    }
    rewrite(key, fmt::to_string(*value));
    return *value;
}

std::size_t ParameterReader::choice(std::string_view key, std::span<const std::string_view> names) {
    const std::size_t position = choose(key, parameters_.at(std::string(key)), names);
    rewrite(key, std::string(names[position]));
    return position;
}

std::vector<std::string> ParameterReader::axes(std::string_view key) const {
    std::string text = lowercase(parameters_.at(std::string(key)));
    constexpr std::string_view times = "×";
    for (auto at = text.find(times); at != std::string::npos; at = text.find(times))
        text.replace(at, times.size(), "x");
    std::vector<std::string> parts;
    for (const auto part : std::views::split(text, 'x')) parts.emplace_back(trim(std::string_view(part)));
    return parts;
}

void ParameterReader::rewrite(std::string_view key, std::string canonical) {
    parameters_.at(std::string(key)) = std::move(canonical);
}

}  // namespace nnbench
