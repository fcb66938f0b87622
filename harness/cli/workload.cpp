#include "harness/cli/workload.hpp"

#include <algorithm>
#include <iostream>

#include <fmt/ranges.h>

#include "harness/core/error.hpp"
#include "harness/suites/shard.hpp"

namespace nnbench {
namespace {

bool has_own_cases(const CaseSelection& selection) {
    return !selection.specifications.empty() || !selection.files.empty();
}

bool is_users(const Kernel* kernel) {
    return kernel->name.starts_with("user.");
}

bool selects_some_kernel(const Filter& filter, const Case& problem, const Registry& registry) {
    const std::string id = problem.id();
    return std::ranges::any_of(registry.kernels_for(*problem.operation),
                               [&](const Kernel* kernel) { return filter.selects(id, kernel->name); });
}

/// Whether some kernel of the case is wanted, whatever the device.
bool is_wanted(const Case& problem, const Options& options, const Registry& registry) {
    // Someone who brings a kernel and names nothing else wants its operation, not all the others too.
    const bool needs_users_kernel = !options.sweep.worker.manifests.empty() &&
                                    options.filter.include.empty() && !has_own_cases(options.selection);
    return selects_some_kernel(options.filter, problem, registry) &&
           (!needs_users_kernel || std::ranges::any_of(registry.kernels_for(*problem.operation), is_users));
}

/// A mistyped glob beside a good one would otherwise drop its cases unnoticed.
void warn_of_idle_globs(const Filter& filter, std::span<const SelectedCase> cases, const Registry& registry) {
    for (const std::string& glob : filter.include) {
        const Filter alone{.include = {glob}, .exclude = filter.exclude};
        const auto is_selected = [&](const SelectedCase& each) {
            return selects_some_kernel(alone, each.problem, registry);
        };
        if (std::ranges::none_of(cases, is_selected))
            std::cerr << fmt::format("nnbench: --filter {:?} selects nothing\n", glob);
    }
}

std::vector<SelectedCase> wanted_cases(const Options& options, const Registry& registry, bool on_cpu) {
    CaseSelection selection = options.selection;
    if (selection.suites.empty() && !has_own_cases(selection))
        selection.suites = {on_cpu ? "smoke" : "standard"};
    auto [cases, notes] = select_cases(selection, registry);
    for (const std::string& note : notes) std::cerr << "nnbench: " << note << '\n';

    const std::string example = cases.front().problem.id();
    const std::size_t before = cases.size();
    std::erase_if(cases,
                  [&](const SelectedCase& each) { return !is_wanted(each.problem, options, registry); });
    if (cases.empty()) {
        const Filter& filter = options.filter;
        throw RequestError(fmt::format(
            "nothing matches --filter {::?}{} among the {} cases{}; ids look like {}", filter.include,
            filter.exclude.empty() ? "" : fmt::format(" --exclude {::?}", filter.exclude), before,
            selection.suites.empty() ? "" : fmt::format(" of --suite {}", fmt::join(selection.suites, " ")),
            example));
    }
    warn_of_idle_globs(options.filter, cases, registry);
    return cases;
}

/// Throws if the cases and the filter leave out all of the user's kernels.
bool can_check_a_users_kernel(const Options& options, const Registry& registry,
                              std::span<const SelectedCase> cases, std::span<const Device* const> devices) {
    bool is_any_chosen = false;
    for (const auto& [problem, origin] : cases) {
        for (const Kernel* kernel : registry.kernels_for(*problem.operation)) {
            if (!is_users(kernel) || !options.filter.selects(problem.id(), kernel->name)) continue;
            is_any_chosen = true;
            for (const Device* device : devices) {
                if (!find_obstacle(*kernel, problem, *device, options.sweep.settings.method.timed))
                    return true;
            }
        }
    }
    if (is_any_chosen) return false;
    throw RequestError("--kernel would check nothing: the cases or the filters leave out all its kernels");
}

/// A suite is meant for many devices, and its cases that do not fit are `unsupported`. Users' own are
/// refused.
void refuse_misfits(const Options& options, std::span<const SelectedCase> cases, const Device& device) {
    if (!has_own_cases(options.selection)) return;
    for (const auto& [problem, origin] : cases) {
        const auto misfit = [&](const Adapter& adapter) {
            return find_misfit(problem, adapter.info, options.sweep.settings.method.timed);
        };
        if (std::ranges::all_of(device.adapters,
                                [&](const Adapter& adapter) { return misfit(adapter).has_value(); })) {
            throw RequestError(fmt::format("{}: {} does not fit {}: {}", origin, problem.id(), device.name,
                                           *misfit(device.adapters.front())));
        }
    }
}

}  // namespace

Workload::Workload(const Options& options, const Registry& registry) : machine_(find_devices()) {
    const auto devices = select_devices(machine_, options.device);
    cases_ = wanted_cases(options, registry, devices.front()->is_cpu());
    leaves_users_kernels_unchecked_ = !options.sweep.worker.manifests.empty() &&
                                      !can_check_a_users_kernel(options, registry, cases_, devices);
    if (options.shard) keep_shard(*options.shard);
    for (const Device* device : devices) {
        refuse_misfits(options, cases_, *device);
        schedules_.push_back(
            make_schedule(*device, cases_, options.filter, registry, options.sweep.settings.method.timed));
    }
    if (!cases_.empty() && std::ranges::all_of(schedules_, [](const Schedule& schedule) {
            return schedule.appointments.empty();
        })) {
        throw RequestError(
            fmt::format("the kernels that match need a backend that does not reach {}; see `nnbench devices`",
                        devices.front()->name));
    }
}

void Workload::keep_shard(Shard shard) {
    std::vector<const Case*> all;
    all.reserve(cases_.size());
    for (const SelectedCase& each : cases_) all.push_back(&each.problem);
    shard.case_list = case_list_digest(all);
    std::vector<SelectedCase> taken;
    for (const std::size_t index : shard_members(all, shard)) taken.push_back(std::move(cases_[index]));
    cases_ = std::move(taken);
    shard_ = std::move(shard);
}

}  // namespace nnbench
