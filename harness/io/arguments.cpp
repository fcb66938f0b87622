#include "harness/io/arguments.hpp"

#include <CLI/CLI.hpp>
#include <fmt/format.h>

#include "harness/core/error.hpp"
#include "harness/core/names.hpp"

namespace nnbench {

void refuse_empty_values(CLI::App& app) {
    for (CLI::Option* option : app.get_options()) {
        if (option->get_items_expected_min() == 0) continue;
        option->check([](const std::string& text) { return trim(text).empty() ? "the value is empty" : ""; });
    }
    for (CLI::App* command : app.get_subcommands({})) refuse_empty_values(*command);
}

CLI::Validator plain_number() {
    return {[](const std::string& text) {
                return text.find_first_of(",_'") == std::string::npos
                           ? ""
                           : fmt::format(
                                 "'{}' has a separator; write plain digits, with a point for decimals", text);
            },
            ""};
}

bool parse_arguments(CLI::App& app, const std::vector<std::string>& arguments) {
    refuse_empty_values(app);
    try {
        app.parse(reversed_arguments(arguments));
    } catch (const CLI::CallForHelp&) {
        fmt::print("{}", app.help());
        return false;
    } catch (const CLI::ParseError& error) {
        throw RequestError(fmt::format("{}; see {} --help", error.what(), app.get_name()));
    }
    return true;
}

std::vector<std::string> reversed_arguments(std::span<const std::string> arguments) {
    for (const std::string& word : arguments) {
        // CLI11 would take the next word for the value.
        if (word.starts_with("--") && word.find('=') == word.size() - 1)
            throw RequestError(fmt::format("{}: the value is empty", word.substr(0, word.size() - 1)));
    }
    return {arguments.rbegin(), arguments.rend()};
}

}  // namespace nnbench
