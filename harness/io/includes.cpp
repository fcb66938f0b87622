#include "harness/io/includes.hpp"

#include <algorithm>
#include <array>

#include "harness/io/source_tokens.hpp"

namespace nnbench {
namespace {

std::string unquoted(std::string_view literal) {
    return std::string(literal.substr(1, literal.size() - 2));
}

Include read_header_name(SourceTokens& tokens) {
    const std::string_view token = tokens.next();
    if (token.starts_with('"')) return {Include::Form::quoted, unquoted(token)};
    if (token == "<") return {Include::Form::angled, std::string(tokens.until('>'))};
    return {Include::Form::computed};
}

/// Takes a copy, since the word before may have been the name of a variable.
Include read_module_name(SourceTokens tokens) {
    const std::string_view first = tokens.next();
    if (first.starts_with('"')) return {Include::Form::module, unquoted(first)};
    std::string name(first);
    while (tokens.next() == ".") name.append("/").append(tokens.next());
    return {Include::Form::module, name};
}

}  // namespace

std::vector<Include> find_includes(std::string_view source) {
    constexpr auto module_words =
        std::to_array<std::string_view>({"import", "__import", "__include", "implementing"});
    const std::string text = splice_lines(source);
    SourceTokens tokens(text);
    std::vector<Include> found;
    std::string_view before;
    for (std::string_view token = tokens.next(); !token.empty(); before = token, token = tokens.next()) {
        if (before == "#" && token == "include") {
            found.push_back(read_header_name(tokens));
        } else if (token.starts_with("__has_include") ||
                   (before == "#" && (token == "include_next" || token == "import" || token == "embed"))) {
            found.push_back({Include::Form::computed});
        } else if (std::ranges::contains(module_words, token)) {
            found.push_back(read_module_name(tokens));
        }
    }
    return found;
}

}  // namespace nnbench
