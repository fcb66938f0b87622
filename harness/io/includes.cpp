#include "harness/io/includes.hpp"

#include <algorithm>
#include <array>
#include <cctype>

namespace nnbench {
namespace {

/// Without the backslashes that join two lines.
std::string spliced(std::string_view source) {
    std::string joined;
    while (!source.empty()) {
        if (source.starts_with("\\\n") || source.starts_with("\\\r\n")) {
            source.remove_prefix(source.find('\n') + 1);
        } else {
            joined += source.front();
            source.remove_prefix(1);
        }
    }
    return joined;
}

/// Words, string literals and single characters, without white space and comments.
class SourceTokens {
public:
    explicit SourceTokens(std::string_view source) : rest_(source) {}

    /// Empty at the end.
    std::string_view next() {
        skip_blanks();
        if (rest_.starts_with('"')) return take(literal_length());
        for (const std::string_view quote : {R"('"')", R"('\"')"}) {
            if (rest_.starts_with(quote)) return take(quote.size());
        }
        const auto in_word = [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; };
        return take(std::max<std::size_t>(std::ranges::find_if_not(rest_, in_word) - rest_.begin(), 1));
    }

    /// The text up to `end` or the line's end.
    std::string_view until(char end) { return take(rest_.find_first_of(std::string{end, '\n'})); }

private:
    std::string_view take(std::size_t length) {
        const std::string_view taken = rest_.substr(0, length);
        rest_.remove_prefix(taken.size());
        return taken;
    }

    void skip_blanks() {
        for (take(rest_.find_first_not_of(blanks)); rest_.starts_with("//") || rest_.starts_with("/*");
             take(rest_.find_first_not_of(blanks))) {
            const std::string_view end = take(2) == "//" ? "\n" : "*/";
            take(rest_.find(end));
            take(end.size());
        }
    }

    [[nodiscard]] std::size_t literal_length() const {
        std::size_t at = 1;
        while (at < rest_.size() && rest_[at] != '"' && rest_[at] != '\n') at += rest_[at] == '\\' ? 2 : 1;
        return at + 1;
    }

    static constexpr std::string_view blanks = " \t\r\n\v\f";
    std::string_view rest_;
};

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
    const std::string text = spliced(source);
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
