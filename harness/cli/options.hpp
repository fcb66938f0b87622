#pragma once

#include <expected>
#include <optional>
#include <string>
#include <vector>

#include "harness/run/sweep.hpp"
#include "reports/gate_options.hpp"

namespace nnbench {

enum class Action { run, list, devices, selftest };

struct Options {
    Action action = Action::run;
    std::string command;  ///< As it was typed.
    CaseSelection selection;
    Filter filter;
    std::string device;
    std::optional<Shard> shard;
    SweepOptions sweep;
    std::optional<std::filesystem::path> baseline;
    double threshold_percent = default_threshold_percent;
    GateOptions gate;
    bool json = false;
};

/// `words` starts with the program's name. Gives the exit status instead after --help, --version or a
/// mistake, which it has printed.
std::expected<Options, int> parse_options(const std::vector<std::string>& words, const Registry& registry);

}  // namespace nnbench
