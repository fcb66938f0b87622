#include "reports/gate_options.hpp"

#include <iostream>

#include <CLI/CLI.hpp>
#include <fmt/format.h>

#include "reports/results_folder.hpp"
#include "reports/text.hpp"

namespace nnbench {

CLI::Validator no_file_after(const char* option) {
    return {[option](const std::string& word) -> std::string {
                std::error_code ignored;
                if (!std::filesystem::is_regular_file(results_json_of(word), ignored)) return "";
                return fmt::format(
                    "'{}' is a file or a folder of results, and no glob of ids; put results before {} and "
                    "other files after their own option, and quote globs",
                    word, option);
            },
            ""};
}

void add_gate_options(CLI::App& app, GateOptions& options) {
    app.add_option("--allow", options.allow,
                   "Results or cases whose failure, regression, absence or skipping is accepted")
        ->type_name("GLOB")
        ->check(no_file_after("--allow"));
    app.add_flag("--complete,!--no-complete", options.rules.needs_complete,
                 "Exit 2 if stored results lack a shard or are unfinished (the default)");
}

int conclude(const GateDecision& decision) {
    std::cout.flush();
    for (const Doubt& doubt : decision.doubts) std::cerr << "nnbench: " << printable(doubt.text) << '\n';
    return decision.exit_status();
}

}  // namespace nnbench
