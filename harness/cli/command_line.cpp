#include "harness/cli/command_line.hpp"

#include <algorithm>
#include <cstdio>
#include <iostream>

#include "harness/cli/commands.hpp"
#include "harness/core/error.hpp"
#include "harness/io/abridge.hpp"
#include "harness/io/progress.hpp"
#include "harness/run/interrupt.hpp"
#include "harness/run/worker_main.hpp"

namespace nnbench {
namespace {

int dispatch(const std::vector<std::string>& words, Registry registry) {
    if (words.size() > 2 && words[1] == worker_flag) {
        serve_as_worker(std::span(words).subspan(2), std::move(registry));
        return 0;
    }
    if (words.size() > 1) {
        const auto command = std::ranges::find(registry.commands, words[1], &Command::name);
        if (command != registry.commands.end())
            return command->run({words.begin() + 2, words.end()}, registry);
    }

    const auto options = parse_options(words, registry);
    if (!options) return options.error();
    switch (options->action) {
        case Action::list:
            return list_results(*options, registry);
        case Action::devices:
            return show_devices();
        case Action::selftest:
            return run_selftest(*options, registry);
        case Action::run:
            break;
    }
    return run_sweep(*options, registry);
}

}  // namespace

int run_command_line(int argc, char** argv, Registry registry) {
    try {
        const int status = dispatch({argv, argv + argc}, std::move(registry));
        if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0)
            throw RequestError("cannot write to the standard output");
        return status;
    } catch (const Interrupted& interrupt) {
        clear_progress();
        std::cerr << "nnbench: interrupted\n";
        return interrupt.exit_status();
    } catch (const std::exception& error) {
        clear_progress();
        std::cerr << "nnbench: " << abridge(error.what()) << '\n';
        return 2;
    }
}

}  // namespace nnbench
