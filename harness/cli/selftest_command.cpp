#include <algorithm>
#include <iostream>

#include <fmt/ranges.h>

#include "harness/cli/commands.hpp"
#include "harness/cli/console_printer.hpp"
#include "harness/core/error.hpp"
#include "harness/io/progress.hpp"
#include "harness/run/interrupt.hpp"
#include "harness/run/selftest.hpp"
#include "reports/console.hpp"

namespace nnbench {
namespace {

/// In the order of FaultKind.
constexpr std::array kind_names{
    "32-bit index overflow", "grid limit",       "tail tile or mask",   "subgroup assumption",
    "groups leak",           "axes swapped",     "asymmetric padding",  "fast path misused",
    "size-1 axis",           "low precision",    "variance by squares", "activation overflow",
    "epsilon misplaced",     "decay misplaced",  "optimizer state",     "backward pass disagrees",
    "missing barrier",       "output unwritten", "access out of range", "aligned shapes only",
    "two keys meet",         "large key",        "real-model data",     "tile lost from a sum",
    "stale shared memory",   "stale output",     "replayed answer",     "no work done"};
static_assert(kind_names.size() == std::to_underlying(FaultKind::no_work) + 1);

void print_outcome(const FaultOutcome& outcome) {
    const Fault& fault = *outcome.fault;
    const char* state = outcome.catch_result ? "caught" : outcome.cases_tried > 0 ? "SURVIVED" : "not tried";
    print_wrapped(std::cout, fmt::format("{:<10}", state),
                  fmt::format("{} ({}): {}", fault.kernel.name, kind_names.at(std::to_underlying(fault.kind)),
                              fault.description));
    std::string detail = outcome.obstacle;
    if (const auto& result = outcome.catch_result) {
        detail = fmt::format("by the {} check on {}: {}", result->failure->check, result->problem.id,
                             result->failure->pattern);
    } else if (outcome.cases_tried > 0) {
        detail = fmt::format("no check failed it on the {} cases of the {} suite that it supports",
                             outcome.cases_tried, fault.suite);
    }
    print_wrapped(std::cout, std::string(12, ' '), detail);
}

/// Returns the exit status.
int print_outcomes(const Device& device, std::span<const FaultOutcome> outcomes) {
    std::cout << fmt::format("Planted faults on {}{}\n\n", device.name, device.is_cpu() ? " (a CPU)" : "");
    std::vector<std::string_view> untried(kind_names.begin(), kind_names.end());
    int caught = 0;
    int survived = 0;
    for (const FaultOutcome& outcome : outcomes) {
        print_outcome(outcome);
        if (outcome.cases_tried == 0) continue;
        ++(outcome.catch_result ? caught : survived);
        std::erase(untried, kind_names.at(std::to_underlying(outcome.fault->kind)));
    }
    std::cout << fmt::format("\n{} faults caught, {} survived, {} not tried\n", caught, survived,
                             std::ssize(outcomes) - caught - survived);
    if (!untried.empty())
        print_wrapped(std::cout, "Kinds not tried: ", fmt::to_string(fmt::join(untried, ", ")));
    if (caught + survived == 0) throw RequestError("no fault could be tried on " + device.name);
    return survived > 0 ? 1 : 0;
}

/// A glob sees the fault as NAME and as NAME/OPERATION.
bool selects_fault(const Filter& filter, const Fault& fault) {
    return std::ranges::any_of(fault.kernel.operations, [&](const std::string& operation) {
        return filter.selects(fault.kernel.name, operation);
    });
}

}  // namespace

int run_selftest(const Options& options, const Registry& registry) {
    std::vector<const Fault*> faults;
    for (const Fault& fault : registry.faults)
        if (selects_fault(options.request.filter, fault)) faults.push_back(&fault);
    if (faults.empty()) throw RequestError("no planted fault matches; their names start with 'fault.'");
    for (const std::string& glob : options.request.filter.include) {
        const Filter alone{.include = {glob}};
        if (std::ranges::none_of(faults, [&](const Fault* fault) { return selects_fault(alone, *fault); }))
            throw RequestError(
                fmt::format("--filter {} matches no planted fault; correct it or drop it", glob));
    }

    const Machine machine = find_devices();
    defer_interrupts();
    int status = 0;
    for (const Device* device : select_devices(machine, options.request.device)) {
        Supervisor supervisor(*device, options.request.worker);
        const auto outcomes =
            run_faults(faults, registry, supervisor, options.request.selection.seed, ConsolePrinter({}));
        clear_progress();
        status = std::max(status, print_outcomes(*device, outcomes));
    }
    return status;
}

}  // namespace nnbench
