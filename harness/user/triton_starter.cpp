#include "harness/user/triton_starter.hpp"

#include <fmt/format.h>

#include "harness/core/embedded.hpp"
#include "harness/core/error.hpp"

namespace nnbench {
namespace {

/// Replaces the string literal that follows `lead`, if the text has one.
void replace_literal(std::string& text, std::string_view lead, std::string_view value) {
    const std::size_t found = text.find(fmt::format("{}\"", lead));
    if (found == std::string::npos) return;
    const std::size_t begin = found + lead.size() + 1;
    text.replace(begin, text.find('"', begin) - begin, value);
}

}  // namespace

std::string triton_starter(const Operation& computed, std::string_view name) {
    if (auto own = computed.starter(StarterSource::triton)) {
        replace_literal(own->source, "name=", name);
        return own->source;
    }
    const std::string_view operation = computed.name();
    for (const EmbeddedFile& file : embedded_files()) {
        if (!file.path.contains("/starter/") || !file.path.ends_with(".py")) continue;
        // Its first line lists the operations that it serves.
        const std::size_t line_end = file.bytes.find('\n');
        if (!fmt::format("{} ", file.bytes.substr(0, line_end)).contains(fmt::format(" {} ", operation)))
            continue;
        std::string text(file.bytes.substr(line_end + 1));
        replace_literal(text, "OPERATION = ", operation);
        replace_literal(text, "name=", name);
        return text;
    }
    throw RequestError(fmt::format("{} has no Triton starter", operation));
}

}  // namespace nnbench
