#include "harness/run/selftest.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "harness/run/schedule.hpp"
#include "harness/suites/edge/fitting.hpp"

namespace nnbench {
namespace {

double hunting_cost(const Case& problem) {
    return problem.bytes() + problem.flops / 8;
}

/// The cheapest first, since most faults fall early.
std::vector<SelectedCase> suite_by_cost(const std::string& suite, std::span<const Fault* const> faults,
                                        const Registry& registry) {
    auto cases = select_cases({.suites = {suite}}, registry).cases;
    for (const DType dtype : all_dtypes) {
        const auto takes_it = [&](const Fault* fault) {
            return fault->suite == suite && std::ranges::contains(fault->kernel.dtypes, dtype);
        };
        if (std::ranges::contains(default_dtypes, dtype) || std::ranges::none_of(faults, takes_it)) continue;
        std::ranges::move(select_cases({.suites = {suite}, .dtype = dtype}, registry).cases,
                          std::back_inserter(cases));
    }
    std::ranges::stable_sort(cases, {}, [](const SelectedCase& each) { return hunting_cost(each.problem); });
    return cases;
}

void try_case(const Case& problem, const std::string& suite, std::span<FaultOutcome> outcomes,
              Supervisor& supervisor, const Settings& settings) {
    Job job{.problem = problem, .settings = settings};
    // Only a timed run shows a replay. A flush of the cache would also wipe what it keeps in shared memory.
    Job timed = job;
    timed.settings.method = {.cold_cache = false, .time_limit_seconds = 0.01};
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
            (outcome.fault->kind == FaultKind::replay ? timed : job).kernels.push_back(&kernel);
            at_large[kernel.name] = &outcome;
        }
    }
    std::vector<Result> results = supervisor.run(std::move(job));
    std::ranges::move(supervisor.run(std::move(timed)), std::back_inserter(results));
    for (Result& result : results) {
        FaultOutcome& outcome = *at_large.at(result.kernel);
        if (result.verdict == Verdict::unsupported) continue;
        ++outcome.cases_tried;
        // A crash would show only that the faulty kernel is broken, not that a check works.
        if (result.failure) outcome.catch_result = std::move(result);
    }
}

/// The cases that `edge` makes for a faulty kernel, as it would for a user's.
class FittedHunt {
public:
    FittedHunt(const Registry& registry, Supervisor& supervisor, const Settings& settings)
        : registry_(registry), supervisor_(supervisor), settings_(settings) {}

    void run(FaultOutcome& outcome) {
        const Kernel& kernel = outcome.fault->kernel;
        const Adapter* adapter = supervisor_.device().adapter(kernel.api);
        if (adapter == nullptr || outcome.fault->suite != "edge") return;
        const auto narrow = std::ranges::find(kernel.dtypes, size_of(default_dtypes.front()), size_of);
        const DType featured = narrow == kernel.dtypes.end() ? default_dtypes.front() : *narrow;
        for (const std::string& name : kernel.operations) {
            const Operation& operation = registry_.operation(name);
            if (outcome.catch_result || operation.shape_space() == nullptr) continue;
            const EdgeSuite& suite = suites_
                                         .try_emplace({name, featured}, operation, registry_,
                                                      Resolution::fine, settings_.seed, featured)
                                         .first->second;
            std::vector<Case> cases = fit_edge_suite(suite, kernel, adapter->info).cases;
            std::ranges::stable_sort(cases, {}, hunting_cost);
            // Only the time to the catch depends on the order.
            if (outcome.fault->kind == FaultKind::aligned_only)
                std::ranges::stable_partition(
                    cases, [](const Case& each) { return each.largest_tensor() > 65'535; });
            for (const Case& problem : cases)
                try_case(problem, "edge", {&outcome, 1}, supervisor_, settings_);
        }
    }

private:
    const Registry& registry_;
    Supervisor& supervisor_;
    const Settings& settings_;
    std::map<std::pair<std::string, DType>, EdgeSuite> suites_;
};

bool depends_on_shape_search(FaultKind kind) {
    return kind == FaultKind::aligned_only || kind == FaultKind::key_pair || kind == FaultKind::large_key;
}

}  // namespace

std::vector<FaultOutcome> run_faults(std::span<const Fault* const> faults, const Registry& registry,
                                     Supervisor& supervisor, std::uint64_t seed,
                                     const EventHandler& on_event) {
    std::vector<FaultOutcome> outcomes;
    std::set<std::string> suites;
    for (const Fault* fault : faults) {
        outcomes.push_back({.fault = fault, .obstacle = "its suite has no case for it"});
        suites.insert(fault->suite);
    }
    const Settings settings{.seed = seed, .method = {.timed = false}};
    std::size_t shown = outcomes.size();
    const auto show_caught = [&] {
        const std::size_t caught = std::ranges::count_if(
            outcomes, [](const FaultOutcome& outcome) { return outcome.catch_result.has_value(); });
        if (std::exchange(shown, caught) != caught)
            on_event(event::Progress{caught, outcomes.size(), "faults caught"});
    };
    FittedHunt fitted(registry, supervisor, settings);
    const auto hunt_fitted = [&](bool shape_kinds) {
        for (FaultOutcome& outcome : outcomes) {
            show_caught();
            if (depends_on_shape_search(outcome.fault->kind) == shape_kinds) fitted.run(outcome);
        }
    };
    // Each fault gets the rows and its fitted cases, and first those that are likelier to catch it.
    hunt_fitted(true);
    for (const std::string& suite : suites) {
        for (const SelectedCase& each : suite_by_cost(suite, faults, registry)) {
            show_caught();
            try_case(each.problem, suite, outcomes, supervisor, settings);
        }
    }
    hunt_fitted(false);
    return outcomes;
}

}  // namespace nnbench
