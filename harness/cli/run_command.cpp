#include <iostream>

#include "harness/cli/commands.hpp"
#include "harness/cli/console_printer.hpp"
#include "harness/io/progress.hpp"
#include "harness/run/runner.hpp"
#include "reports/console.hpp"
#include "reports/gate_options.hpp"

namespace nnbench {

int run_sweep(const Options& options, const Registry& registry) {
    const RunRequest& request = options.request;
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
