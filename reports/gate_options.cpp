#include "reports/gate_options.hpp"

#include <iostream>

#include <CLI/CLI.hpp>

#include "reports/text.hpp"

namespace nnbench {

void add_gate_options(CLI::App& app, GateOptions& options) {
    app.add_option("--allow", options.allow,
                   "Results or cases whose failure, regression, absence or skipping is accepted")
        ->type_name("GLOB");
    app.add_flag("--complete,!--no-complete", options.rules.needs_complete,
                 "Exit 2 if stored results lack a shard or are unfinished (the default)");
}

int conclude(const GateDecision& decision) {
    std::cout.flush();
    for (const Doubt& doubt : decision.doubts) std::cerr << "nnbench: " << printable(doubt.text) << '\n';
    return decision.exit_status();
}

}  // namespace nnbench
