#include <iostream>

#include "harness/cli/commands.hpp"
#include "harness/cli/console_printer.hpp"
#include "harness/core/error.hpp"
#include "harness/run/workload.hpp"
#include "harness/suites/case_json.hpp"

namespace nnbench {

int list_results(const Options& options, const Registry& registry) {
    const Workload workload(options.request, registry, ConsolePrinter({}));
    if (workload.schedules().size() > 1)
        throw RequestError("list shows one device at a time; name it with --device");
    const Schedule& schedule = workload.schedules().front();

    std::vector<ListedCase> listed;
    for (const ScheduledCase& scheduled : schedule.cases) {
        if (scheduled.kernels.empty()) continue;
        listed.push_back({scheduled.problem});
        for (const Kernel* kernel : scheduled.kernels) listed.back().kernels.push_back(kernel->name);
    }
    if (listed.empty()) {
        if (schedule.cases.empty()) throw RequestError("nothing would run: this shard has no case");
        const Result& example = schedule.cases.front().unsupported.front();
        throw RequestError("nothing would run: all that matches is unsupported, as is " + example.id() +
                           ": " + example.reason);
    }

    if (options.json) {
        std::cout << listing_json(schedule.device->name, listed);
        return 0;
    }
    for (const auto& [problem, kernels] : listed) {
        for (const std::string& kernel : kernels) std::cout << problem->id() << '/' << kernel << '\n';
    }
    return 0;
}

}  // namespace nnbench
