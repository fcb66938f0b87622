#include "harness/user/triton_starter.hpp"

#include <filesystem>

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

/// A starter is one file, so the functions of a module beside it take the place of its `from .NAME import`.
void inline_shared_module(std::string& text, const std::filesystem::path& folder) {
    constexpr std::string_view lead = "\nfrom .";
    const std::size_t begin = text.find(lead);
    if (begin == std::string::npos) return;
    const std::size_t name_begin = begin + lead.size();
    const std::string name = text.substr(name_begin, text.find(' ', name_begin) - name_begin);
    const std::string_view module = embedded_file((folder / (name + ".py")).string());
    // Two empty lines end its own imports.
    const std::string_view functions = module.substr(module.find("\n\n\n") + 1);
    text.replace(begin, text.find('\n', name_begin) - begin, functions);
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
        inline_shared_module(text, std::filesystem::path(file.path).parent_path());
        return text;
    }
    throw RequestError(fmt::format("{} has no Triton starter", operation));
}

}  // namespace nnbench
