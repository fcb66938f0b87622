#pragma once

#include <expected>
#include <string>
#include <vector>

#include "harness/run/request.hpp"

namespace nnbench {

/// The first argument of this program when it is started again as a worker.
inline constexpr const char* worker_flag = "--worker";

enum class Action { run, list, devices, selftest };

struct Options {
    Action action = Action::run;
    RunRequest request;
    bool json = false;
    bool prints_events = false;
};

/// `words` starts with the program's name. Gives the exit status instead after --help, --version or a
/// mistake, which it has printed.
std::expected<Options, int> parse_options(const std::vector<std::string>& words, const Registry& registry);

}  // namespace nnbench
