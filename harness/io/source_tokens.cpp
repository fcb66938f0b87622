#include "harness/io/source_tokens.hpp"

#include <algorithm>
#include <cctype>

namespace nnbench {

std::string splice_lines(std::string_view source) {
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

std::string_view SourceTokens::next() {
    skip_blanks();
    if (rest_.starts_with('"')) return take(literal_length());
    for (const std::string_view quote : {R"('"')", R"('\"')"}) {
        if (rest_.starts_with(quote)) return take(quote.size());
    }
    const auto in_word = [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; };
    return take(std::max<std::size_t>(std::ranges::find_if_not(rest_, in_word) - rest_.begin(), 1));
}

std::string_view SourceTokens::until(char end) {
    return take(rest_.find_first_of(std::string{end, '\n'}));
}

std::string_view SourceTokens::take(std::size_t length) {
    const std::string_view taken = rest_.substr(0, length);
    rest_.remove_prefix(taken.size());
    return taken;
}

void SourceTokens::skip_blanks() {
    constexpr std::string_view blanks = " \t\r\n\v\f";
    for (take(rest_.find_first_not_of(blanks)); rest_.starts_with("//") || rest_.starts_with("/*");
         take(rest_.find_first_not_of(blanks))) {
        const std::string_view end = take(2) == "//" ? "\n" : "*/";
        take(rest_.find(end));
        take(end.size());
    }
}

std::size_t SourceTokens::literal_length() const {
    std::size_t at = 1;
    while (at < rest_.size() && rest_[at] != '"' && rest_[at] != '\n') at += rest_[at] == '\\' ? 2 : 1;
    return at + 1;
}

}  // namespace nnbench
