#include "harness/run/fault_hunt.hpp"

#include <algorithm>
#include <set>

#include "harness/run/progress.hpp"
#include "harness/run/schedule.hpp"

namespace nnbench {
namespace {

/// The cheapest first, since most faults fall early.
std::vector<SelectedCase> suite_by_cost(const std::string& suite, const Registry& registry) {
    auto cases = select_cases({.suites = {suite}}, registry).cases;
    std::ranges::stable_sort(
        cases, {}, [](const SelectedCase& each) { return each.problem.bytes() + each.problem.flops / 8; });
    return cases;
}

void try_case(const Case& problem, const std::string& suite, std::span<FaultOutcome> outcomes,
              Supervisor& supervisor, const Settings& settings) {
    Job job{.problem = problem, .settings = settings};
    std::map<std::string, FaultOutcome*> at_large;
    for (FaultOutcome& outcome : outcomes) {
        const Kernel& kernel = outcome.fault->kernel;
        if (outcome.catch_result || outcome.fault->suite != suite ||
            !std::ranges::contains(kernel.operations, problem.operation->name()))
            continue;
        auto obstacle = find_obstacle(kernel, problem, supervisor.device(), false);
        if (!obstacle && suite == "large" && supervisor.device().is_cpu())
            obstacle = "it needs tensors of gigabytes, which take a CPU device too long";
        if (obstacle) {
            outcome.obstacle = std::move(*obstacle);
        } else {
            job.kernels.push_back(&kernel);
            at_large[kernel.name] = &outcome;
        }
    }
    for (Result& result : supervisor.run(std::move(job))) {
        FaultOutcome& outcome = *at_large.at(result.kernel);
        if (result.verdict == Verdict::unsupported) continue;
        ++outcome.cases_tried;
        // A crash would show only that the faulty kernel is broken, not that a check works.
        if (result.failure) outcome.catch_result = std::move(result);
    }
}

}  // namespace

std::vector<FaultOutcome> hunt_faults(std::span<const Fault* const> faults, const Registry& registry,
                                      Supervisor& supervisor, std::uint64_t seed) {
    std::vector<FaultOutcome> outcomes;
    std::set<std::string> suites;
    for (const Fault* fault : faults) {
        outcomes.push_back({.fault = fault, .obstacle = "its suite has no case for it"});
        suites.insert(fault->suite);
    }
    const Settings settings{.seed = seed, .method = {.timed = false}};
    std::size_t shown = outcomes.size();
    for (const std::string& suite : suites) {
        for (const SelectedCase& each : suite_by_cost(suite, registry)) {
            const std::size_t caught = std::ranges::count_if(
                outcomes, [](const FaultOutcome& outcome) { return outcome.catch_result.has_value(); });
            if (std::exchange(shown, caught) != caught)
                show_progress(caught, outcomes.size(), "faults caught");
            try_case(each.problem, suite, outcomes, supervisor, settings);
        }
    }
    clear_progress();
    return outcomes;
}

}  // namespace nnbench
