#include <iostream>

#include "harness/cli/commands.hpp"
#include "harness/cli/console_printer.hpp"
#include "harness/cli/event_printer.hpp"
#include "harness/core/error.hpp"
#include "harness/io/abridge.hpp"
#include "harness/io/progress.hpp"
#include "harness/run/runner.hpp"
#include "reports/console.hpp"
#include "reports/gate_options.hpp"

namespace nnbench {
namespace {

int run_with_events(const RunRequest& request, const Registry& registry) {
    try {
        RepeatedRefusals refusals;
        const RunOutcome outcome = run_request(request, registry, [&](const Event& event) {
            print_event(event, request.settings.method, refusals);
        });
        print_finished_event(outcome);
        return outcome.decision.exit_status();
    } catch (const RequestError& error) {
        print_error_event(abridge(error.what()));
        return 2;
    }
}

}  // namespace

int run_sweep(const Options& options, const Registry& registry) {
    const RunRequest& request = options.request;
    if (options.prints_events) return run_with_events(request, registry);
    const auto [set, decision, is_written] =
        run_request(request, registry, ConsolePrinter(request.settings.method));
    clear_progress();
    print_summary(std::cout, set);
    if (set.comparison) print_comparison(std::cout, *set.comparison);
    std::cout << (is_written ? "Results and reports are in "
                             : "Nothing was checked, so the last results stay in ")
              << request.out.string() << '\n'
              << std::flush;
    return conclude(decision);
}

}  // namespace nnbench
