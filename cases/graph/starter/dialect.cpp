#include "cases/graph/starter/dialect.hpp"

#include <algorithm>
#include <array>
#include <ranges>

#include <fmt/format.h>

namespace nnbench::graph::starter {
namespace {

struct Word {
    std::string_view neutral, slang, triton;
};

constexpr auto dialect_words = std::to_array<Word>({
    {"@s.", "s.", ""},
    {"@div", "/", "//"},
    {"@and", "&&", "&"},
    {"@pick", "pick", "tl.where"},
    {"@max", "max", "tl.maximum"},
    {"@min", "min", "tl.minimum"},
    {"@exp", "exp", "tl.exp"},
    {"@log", "log", "tl.log"},
    {"@sqrt", "sqrt", "tl.sqrt"},
    {"@floor", "floor", "tl.floor"},
    {"@ceil", "ceil", "tl.ceil"},
    {"@sigmoid", "sigmoid", "sigmoid"},
    {"@tanh", "tanhOf", "tanh"},
    {"@normal", "normalShare", "normal_share"},
    {"@softplus", "softplus", "softplus"},
});

/// A function of x. The last of its lines is the result.
struct Helper {
    std::string_view name;
    std::string_view comment;
    std::string_view lines;
};

/// Each comes after those that it calls.
constexpr auto dialect_helpers = std::to_array<Helper>({
    {"@sigmoid", "", "small = @exp(@min(x, -x))\n@pick(x < 0.0, small, 1.0) / (1.0 + small)"},
    {"@tanh", "",
     "square = x * x\n"
     "series = x + x * square * (-0.33333334 + square * (0.13333334 + square * (-0.053968254 + square * "
     "0.021869488)))\n"
     "@pick(square < 0.09, series, 2.0 * @sigmoid(2.0 * x) - 1.0)"},
    {"@softplus", "",
     "small = @exp(@min(x, -x))\nratio = small / (2.0 + small)\nsquare = ratio * ratio\n"
     "series = 2.0 * ratio * (1.0 + square * (0.33333334 + square * (0.2 + square * 0.14285715)))\n"
     "@max(x, 0.0) + @pick(small < 0.3, series, @log(1.0 + small))"},
    {"@normal", "The normal distribution function, from Abramowitz and Stegun's 7.1.26.",
     "z = @min(@max(x, -x) * 0.70710678, 12.0)\nt = 1.0 / (1.0 + 0.3275911 * z)\n"
     "series = 0.254829592 + t * (-0.284496736 + t * (1.421413741 + t * (-1.453152027 + t * 1.061405429)))\n"
     "tail = 0.5 * t * series * @exp(-z * z)\n@pick(x < 0.0, tail, 1.0 - tail)"},
});

std::string define(const Helper& helper, bool is_slang) {
    std::string text =
        helper.comment.empty() ? "" : fmt::format("{} {}\n", is_slang ? "///" : "#", helper.comment);
    text += is_slang ? fmt::format("float {}(float x) {{\n", helper.name)
                     : fmt::format("@triton.jit\ndef {}(x):\n", helper.name);
    for (const auto part : std::views::split(helper.lines, '\n')) {
        const std::string_view line(part);
        const char* lead = !line.contains(" = ") ? "return " : is_slang ? "const float " : "";
        text += fmt::format("    {}{}{}\n", lead, line, is_slang ? ";" : "");
    }
    return text + (is_slang ? "}\n\n" : "\n\n");
}

}  // namespace

std::string spelled_in(StarterSource language, std::string code) {
    for (const auto& [neutral, slang, triton] : dialect_words) {
        for (auto at = code.find(neutral); at != std::string::npos; at = code.find(neutral, at))
            code.replace(at, neutral.size(), language == StarterSource::slang ? slang : triton);
    }
    return code;
}

std::string functions_for(StarterSource language, const std::string& code) {
    const bool is_slang = language == StarterSource::slang;
    std::string text;
    const auto is_called = [&](std::string_view name) { return code.contains(name) || text.contains(name); };
    for (const Helper& helper : dialect_helpers | std::views::reverse) {
        if (is_called(helper.name)) text.insert(0, define(helper, is_slang));
    }
    if (is_slang && is_called("@pick"))
        text.insert(
            0, "float pick(bool condition, float yes, float no) {\n    return condition ? yes : no;\n}\n\n");
    return text;
}

std::string literal(double value) {
    // Infinity has no literal in Slang.
    constexpr double largest = format_of(DType::f32).largest;
    std::string text = fmt::to_string(static_cast<float>(std::clamp(value, -largest, largest)));
    std::erase(text, '+');
    if (text.find_first_of(".e") == std::string::npos) text += ".0";
    return value < 0 ? "(" + text + ")" : text;
}

}  // namespace nnbench::graph::starter
