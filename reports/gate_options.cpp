#include "reports/gate_options.hpp"

#include <iostream>

#include <CLI/CLI.hpp>
#include <fmt/format.h>

#include "reports/results_folder.hpp"
#include "reports/text.hpp"

namespace nnbench {
namespace {

/// The option takes every word that follows it, and results that it took would never be read.
std::string why_no_glob(const std::string& word) {
    std::error_code ignored;
    if (!std::filesystem::is_regular_file(results_json_of(word), ignored)) return "";
    return fmt::format(
        "'{}' is a file or a folder of results, and no glob of ids; put results before --allow, and quote "
        "globs",
        word);
}

}  // namespace

void add_gate_options(CLI::App& app, GateOptions& options) {
    app.add_option("--allow", options.allow,
                   "Results or cases whose failure, regression, absence or skipping is accepted")
        ->type_name("GLOB")
        ->check(why_no_glob);
    app.add_flag("--complete,!--no-complete", options.rules.needs_complete,
                 "Exit 2 if stored results lack a shard or are unfinished (the default)");
}

int conclude(const GateDecision& decision) {
    std::cout.flush();
    for (const Doubt& doubt : decision.doubts) std::cerr << "nnbench: " << printable(doubt.text) << '\n';
    return decision.exit_status();
}

}  // namespace nnbench
