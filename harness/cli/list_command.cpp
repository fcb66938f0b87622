#include <algorithm>
#include <iostream>

#include "harness/cli/commands.hpp"
#include "harness/cli/console_printer.hpp"
#include "harness/core/error.hpp"
#include "harness/run/workload.hpp"
#include "harness/suites/case_json.hpp"
#include "harness/user/own_operations.hpp"

namespace nnbench {
namespace {

/// A kernel that its author looks for must not be left out without a word.
void explain_absent_user_kernels(const Workload& workload, const EventHandler& on_event) {
    for (const Kernel& kernel : workload.registry().kernels) {
        if (kernel.is_builtin) continue;
        std::string cause = "the cases or the filters leave it out";
        bool is_listed = false;
        for (const ScheduledCase& scheduled : workload.schedules().front().cases) {
            is_listed = is_listed || std::ranges::contains(scheduled.kernels, &kernel);
            const auto refusal = std::ranges::find(scheduled.unsupported_kernels, &kernel);
            if (refusal == scheduled.unsupported_kernels.end()) continue;
            const Result& result = scheduled.unsupported[refusal - scheduled.unsupported_kernels.begin()];
            cause = "it supports none of these cases, such as " + result.problem.id + ": " + result.reason;
        }
        if (!is_listed) on_event(event::Notice{kernel.name + " is not listed, since " + cause});
    }
}

/// Whoever has yet to write a kernel for a graph needs to see its keys and tensors.
int list_cases_without_kernels(const Options& options, Registry registry) {
    add_user_operations(registry, options.request.worker.kernels.operations);
    CaseSelection selection = options.request.selection;
    if (selection.suites.empty() && selection.specifications.empty() && selection.files.empty())
        selection.suites = {"standard"};
    const std::vector<SelectedCase> cases = select_cases(selection, registry).cases;
    std::vector<ListedCase> listed;
    for (const auto& [problem, origin] : cases) {
        if (is_user_operation(*problem.operation) && options.request.filter.selects(problem.id(), ""))
            listed.push_back({&problem});
    }
    if (listed.empty()) throw RequestError("the cases or the filters leave out all that --op adds");
    if (options.json) {
        std::cout << listing_json("", listed);
        return 0;
    }
    for (const ListedCase& each : listed) std::cout << each.problem->id() << '\n';
    return 0;
}

}  // namespace

int list_results(const Options& options, const Registry& registry) {
    if (const KernelSources& sources = options.request.worker.kernels;
        sources.files.empty() && sources.in_python().empty() && !sources.operations.empty())
        return list_cases_without_kernels(options, registry);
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

    explain_absent_user_kernels(workload, ConsolePrinter({}));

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
