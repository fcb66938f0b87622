#include "harness/io/abridge.hpp"

#include <ranges>

#include <fmt/format.h>

namespace nnbench {
namespace {

constexpr std::size_t max_word_bytes = 400;
constexpr std::size_t max_line_bytes = 1000;
constexpr std::size_t max_message_bytes = 16000;

/// The ends stay, since a message starts with the place and often ends with the way out.
std::string without_middle(std::string_view text, std::size_t limit) {
    if (text.size() <= limit) return std::string(text);
    const auto character_start = [&](std::size_t at) {
        for (int step = 0; step < 3 && (text[at] & 0xc0) == 0x80; ++step) --at;
        return at;
    };
    return fmt::format("{}[...]{}", text.substr(0, character_start(limit / 3)),
                       text.substr(character_start(text.size() - limit / 3)));
}

template <typename Shorten>
std::string each_part(std::string_view text, char separator, const Shorten& shorten) {
    std::string all;
    for (const auto part : std::views::split(text, separator))
        all += shorten(std::string_view(part)) + separator;
    if (!all.empty()) all.pop_back();
    return all;
}

}  // namespace

std::string abridge(std::string_view message) {
    const auto short_word = [](std::string_view word) { return without_middle(word, max_word_bytes); };
    const auto short_line = [&](std::string_view line) {
        return without_middle(each_part(line, ' ', short_word), max_line_bytes);
    };
    return without_middle(each_part(message, '\n', short_line), max_message_bytes);
}

}  // namespace nnbench
