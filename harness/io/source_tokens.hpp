#pragma once

#include <string>
#include <string_view>

namespace nnbench {

/// Without the backslashes that join two lines.
std::string splice_lines(std::string_view source);

/// A C++ or Slang source's words, string literals and single characters, without white space and comments.
class SourceTokens {
public:
    explicit SourceTokens(std::string_view source) : rest_(source) {}

    /// Empty at the end.
    std::string_view next();
    /// The text up to `end` or the line's end.
    std::string_view until(char end);

private:
    std::string_view take(std::size_t length);
    void skip_blanks();
    [[nodiscard]] std::size_t literal_length() const;

    std::string_view rest_;
};

}  // namespace nnbench
