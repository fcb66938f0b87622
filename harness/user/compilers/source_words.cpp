#include "harness/user/compilers/source_words.hpp"

#include <algorithm>
#include <array>

#include "harness/io/source_tokens.hpp"
#include "harness/user/expression.hpp"

namespace nnbench {
namespace {

bool is_declaration(std::string_view before, std::string_view name, std::string_view after) {
    constexpr auto no_types = std::to_array<std::string_view>(
        {"const", "volatile", "return", "else", "new", "throw", "sizeof", "and", "or", "not", "endif"});
    return after.size() == 1 && std::string_view(",;=>)").contains(after) && is_identifier(name) &&
           is_identifier(before) && !std::ranges::contains(no_types, before);
}

}  // namespace

void SourceWords::add(std::string_view source) {
    const std::string text = splice_lines(source);
    SourceTokens tokens(text);
    std::string_view first;
    std::string_view second;
    for (std::string_view token = tokens.next(); !token.empty(); token = tokens.next()) {
        if (is_identifier(token) && !mentioned.contains(token)) mentioned.emplace(token);
        if (is_declaration(first, second, token)) declared.emplace(second);
        // Not `operator<< <T>`, whose third bracket stands apart.
        const bool is_launch =
            token == "<" && first == "<" && second == "<" && token.data() == first.data() + 2;
        has_host_code |= is_launch || token == "hipLaunchKernelGGL" ||
                         (first == "int" && second == "main" && token == "(");
        if (second == "#" && (token.starts_with("if") || token.starts_with("elif"))) {
            SourceTokens condition(tokens.until('\n'));
            for (std::string_view word = condition.next(); !word.empty(); word = condition.next()) {
                tested.emplace(word);
                mentioned.emplace(word);
            }
            token = ";";
        }
        first = second;
        second = token;
    }
}

}  // namespace nnbench
