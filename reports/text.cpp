#include "reports/text.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <ranges>

#include <fmt/format.h>

namespace nnbench {
namespace {

constexpr char32_t stray_base = 0xF700;

struct Character {
    std::string_view bytes;
    char32_t code = 0;
    bool is_valid = false;

    [[nodiscard]] bool stands_for_stray_byte() const {
        return is_valid && code >= stray_base + 0x80 && code <= stray_base + 0xFF;
    }
};

/// Takes one UTF-8 character, or one stray byte, off the front.
Character take_character(std::string_view& text) {
    const auto lead = static_cast<unsigned char>(text.front());
    const auto length = static_cast<std::size_t>(std::countl_one(lead));
    Character character{.bytes = text.substr(0, 1), .code = lead, .is_valid = length == 0};
    if (length >= 2 && length <= 4 && length <= text.size()) {
        constexpr std::array<char32_t, 5> smallest{0, 0, 0x80, 0x800, 0x10000};
        char32_t code = lead & (0x7F >> length);
        bool continues = true;
        for (const char byte : text.substr(1, length - 1)) {
            continues = continues && (byte & 0xC0) == 0x80;
            code = code << 6 | (byte & 0x3F);
        }
        const bool is_surrogate = code >= 0xD800 && code <= 0xDFFF;
        if (continues && code >= smallest.at(length) && code <= 0x10FFFF && !is_surrogate)
            character = {.bytes = text.substr(0, length), .code = code, .is_valid = true};
    }
    text.remove_prefix(character.bytes.size());
    return character;
}

}  // namespace

std::string escape_stray_bytes(std::string_view bytes) {
    std::string text;
    while (!bytes.empty()) {
        const Character character = take_character(bytes);
        if (character.is_valid && !character.stands_for_stray_byte()) {
            text += character.bytes;
            continue;
        }
        for (const unsigned char byte : character.bytes) {
            const char32_t code = stray_base + byte;
            text += {static_cast<char>(0xE0 | code >> 12), static_cast<char>(0x80 | (code >> 6 & 0x3F)),
                     static_cast<char>(0x80 | (code & 0x3F))};
        }
    }
    return text;
}

std::string restore_stray_bytes(std::string_view text) {
    std::string bytes;
    while (!text.empty()) {
        const Character character = take_character(text);
        if (character.stands_for_stray_byte()) {
            bytes += static_cast<char>(character.code - stray_base);
        } else {
            bytes += character.bytes;
        }
    }
    return bytes;
}

std::string printable(std::string_view bytes) {
    std::string text;
    while (!bytes.empty()) {
        const auto [encoded, code, is_valid] = take_character(bytes);
        const bool is_control = code < 0x20 || (code >= 0x7F && code < 0xA0);
        if (code == '\n' || code == '\t') {
            text += ' ';
        } else if (is_valid && !is_control && code != 0xFFFE && code != 0xFFFF) {
            text += encoded;
        } else {
            for (const unsigned char byte : encoded) text += fmt::format("\\x{:02x}", byte);
        }
    }
    return text;
}

std::vector<std::string> wrap(std::string_view bytes, std::size_t width) {
    std::vector<std::string> lines;
    for (const auto paragraph : std::views::split(bytes, '\n')) {
        const std::string text = printable(std::string_view(paragraph));
        std::string_view rest = text;
        while (rest.size() > width) {
            // A word that is too long stays whole, so that an id or a path can be copied.
            const std::size_t word = rest.find_first_not_of(' ');
            std::size_t end = rest.rfind(' ', width);
            if (end == std::string_view::npos || end < word) end = rest.find(' ', word);
            if (end == std::string_view::npos) break;
            lines.emplace_back(rest.substr(0, end));
            rest.remove_prefix(end + 1);
        }
        lines.emplace_back(rest);
    }
    return lines;
}

std::string format_number(double value) {
    const double size = std::abs(value);
    if (!std::isfinite(value) || size < 1e-4 || size >= 1e7) return fmt::format("{:.2g}", value);
    const int decimals = 2 - static_cast<int>(std::floor(std::log10(size * 1.0005)));
    return fmt::format("{:.{}f}", value, std::clamp(decimals, 0, 5));
}

std::string format_time(double microseconds) {
    if (microseconds < 1e4) return format_number(microseconds) + " µs";
    if (microseconds < 1e6) return format_number(microseconds / 1e3) + " ms";
    return format_number(microseconds / 1e6) + " s";
}

std::string format_ratio(double ratio) {
    return ratio >= 1 ? format_number(ratio) + "×" : fmt::format("{:#.2g}×", ratio);
}

std::string format_share(double share) {
    return fmt::format("{:.{}f}%", share * 100, share < 0.095 ? 1 : 0);
}

std::string counted(std::size_t count, std::string_view noun) {
    return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace nnbench
