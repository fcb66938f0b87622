#pragma once

#include <array>
#include <span>
#include <string>
#include <vector>

#include <fmt/format.h>

#include "cases/lists/builder.hpp"
#include "harness/core/error.hpp"

namespace nnbench {

/// A command's flags. Those that nobody asks for, such as -t and -V, do not change the problem.
class MiopenFlags {
public:
    explicit MiopenFlags(std::span<const std::string> words) {
        for (; !words.empty(); words = words.subspan(2)) {
            const bool is_short = words[0].size() == 2 && words[0].starts_with('-');
            if ((!is_short && !words[0].starts_with("--")) || words[0].contains('='))
                throw RequestError(fmt::format("expected a flag and then its value, not '{}'", words[0]));
            if (words.size() == 1 || words[1].starts_with("--"))
                throw RequestError(fmt::format("{} needs a value", words[0]));
            given_.emplace_back(words[0], words[1]);
        }
    }

    [[nodiscard]] std::string_view text(char letter, std::string_view name, std::string_view fallback) const {
        const std::array short_form{'-', letter};
        for (const auto& [flag, value] : given_) {
            if (flag == std::string_view(short_form) || flag == name) fallback = value;
        }
        return fallback;
    }

    [[nodiscard]] Index integer(char letter, std::string_view name, std::string_view fallback,
                                Index minimum = 1, Index maximum = max_index) const {
        return parse_integer(name, text(letter, name, fallback), minimum, maximum);
    }

    /// They may be newer than this reader, or misspelt.
    [[nodiscard]] std::vector<std::string_view> unknown(std::string_view known_long_flags,
                                                        std::string_view known_short_flags) const {
        std::vector<std::string_view> found;
        for (const auto& [flag, value] : given_) {
            if (flag.starts_with("--") ? !is_among(flag.substr(2), known_long_flags)
                                       : !known_short_flags.contains(flag[1]))
                found.push_back(flag);
        }
        return found;
    }

private:
    std::vector<std::pair<std::string_view, std::string_view>> given_;
};

}  // namespace nnbench
