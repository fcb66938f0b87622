#include "harness/cli/workload.hpp"

#include <algorithm>
#include <iostream>
#include <ranges>
#include <set>

#include <fmt/ranges.h>

#include "harness/core/error.hpp"
#include "harness/core/names.hpp"
#include "harness/suites/shard.hpp"

namespace nnbench {
namespace {

bool has_own_cases(const CaseSelection& selection) {
    return !selection.specifications.empty() || !selection.files.empty();
}

bool is_users(const Kernel* kernel) {
    return !kernel->is_builtin;
}

bool selects_some_kernel(const Filter& filter, const Case& problem, const Registry& registry) {
    const std::string id = problem.id();
    return std::ranges::any_of(registry.kernels_for(*problem.operation),
                               [&](const Kernel* kernel) { return filter.selects(id, kernel->name); });
}

/// Someone who brings a kernel and names nothing else wants its operation, not all the others too.
bool is_wanted(const Operation& operation, const Options& options, const Registry& registry) {
    return options.sweep.worker.manifests.empty() || !options.filter.include.empty() ||
           has_own_cases(options.selection) || std::ranges::any_of(registry.kernels_for(operation), is_users);
}

/// One entry for each device, which is empty without `--suite edge`.
std::vector<EdgeCases> fit_to_devices(const Options& options, const Registry& registry,
                                      std::span<const Device* const> devices) {
    std::vector<const Operation*> operations;
    if (std::ranges::contains(options.selection.suites, "edge", lowercase)) {
        for (const auto& operation : registry.operations) {
            if (is_wanted(*operation, options, registry)) operations.push_back(operation.get());
        }
    }
    std::vector<EdgeCases> fitted;
    fitted.reserve(devices.size());
    for (const Device* device : devices)
        fitted.push_back(fitted_edge_cases(*device, operations, options.selection, options.filter, registry));
    return fitted;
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

bool fits(const Case& problem, const Device& device, const Options& options) {
    return std::ranges::any_of(device.adapters, [&](const Adapter& adapter) {
        return !find_misfit(problem, adapter.info, options.sweep.settings.method.timed);
    });
}

std::vector<SelectedCase> wanted_cases(const Options& options, const Registry& registry,
                                       std::span<const Device* const> devices,
                                       std::span<const EdgeCases> fitted, std::vector<SkippedRows>& skipped) {
    CaseSelection selection = options.selection;
    if (selection.suites.empty() && !has_own_cases(selection))
        selection.suites = {devices.front()->is_cpu() ? "smoke" : "standard"};
    selection.why_skip_foreign = [&](const Case& problem) -> std::optional<std::string> {
        for (const Device* device : devices) {
            if (!fits(problem, *device, options))
                return fmt::format("too large for {} or its host", device->name);
        }
        return std::nullopt;
    };
    auto [cases, notes, rows] = select_cases(selection, registry);
    skipped = std::move(rows);
    for (const std::string& note : notes) std::cerr << "nnbench: " << note << '\n';

    const std::string example = cases.front().problem.id();
    const std::size_t before = cases.size();
    std::erase_if(cases, [&](const SelectedCase& each) {
        return !is_wanted(*each.problem.operation, options, registry) ||
               !selects_some_kernel(options.filter, each.problem, registry);
    });
    std::set<std::string> fitted_ids;
    for (const EdgeCases& edge : fitted) {
        for (const Case& problem : edge.cases) {
            if (fitted_ids.insert(problem.id()).second) cases.push_back({problem, "--suite edge"});
        }
    }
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

void refuse_idle_manifests(const Options& options, const Registry& registry,
                           std::span<const SelectedCase> cases) {
    if (options.sweep.worker.manifests.empty()) return;
    for (const auto& [problem, origin] : cases) {
        for (const Kernel* kernel : registry.kernels_for(*problem.operation))
            if (is_users(kernel) && options.filter.selects(problem.id(), kernel->name)) return;
    }
    throw RequestError("--kernel would check nothing: the cases or the filters leave out all its kernels");
}

/// A suite is meant for many devices, and its cases that do not fit are `unsupported`. Users' own are
/// refused.
void refuse_misfits(const Options& options, std::span<const SelectedCase> cases, const Device& device) {
    if (!has_own_cases(options.selection)) return;
    for (const auto& [problem, origin] : cases) {
        if (fits(problem, device, options)) continue;
        const auto misfit =
            find_misfit(problem, device.adapters.front().info, options.sweep.settings.method.timed);
        throw RequestError(fmt::format("{}: {} does not fit {}: {}", origin, problem.id(), device.name,
                                       misfit.value_or("")));
    }
}

}  // namespace

Workload::Workload(const Options& options, const Registry& registry) : machine_(find_devices()) {
    const auto devices = select_devices(machine_, options.device);
    const std::vector<EdgeCases> fitted = fit_to_devices(options, registry, devices);
    cases_ = wanted_cases(options, registry, devices, fitted, skipped_);
    refuse_idle_manifests(options, registry, cases_);
    if (options.shard) keep_shard(*options.shard);
    for (const auto [device, edge] : std::views::zip(devices, fitted)) {
        refuse_misfits(options, cases_, *device);
        schedules_.push_back(make_schedule(*device, cases_, options.filter, registry, edge,
                                           options.sweep.settings.method.timed));
        untried_hazards_.insert(untried_hazards_.end(), edge.untried.begin(), edge.untried.end());
    }
    if (!cases_.empty() &&
        std::ranges::all_of(schedules_, [](const Schedule& schedule) { return schedule.cases.empty(); })) {
        throw RequestError(
            fmt::format("the kernels that match need a backend that does not reach {}; see `nnbench devices`",
                        devices.front()->name));
    }
}

void Workload::keep_shard(Shard shard) {
    std::vector<const Case*> all;
    all.reserve(cases_.size());
    // The fitted cases come last, and differ between devices.
    for (const SelectedCase& each : cases_) {
        if (each.problem.stands_in_for.empty()) all.push_back(&each.problem);
    }
    shard.case_list = case_list_digest(all);
    std::vector<SelectedCase> taken;
    const std::vector<std::size_t> members = shard_members(all, shard);
    for (std::size_t index = 0; index < cases_.size(); ++index) {
        const bool is_ours = index < all.size() ? std::ranges::binary_search(members, index)
                                                : falls_to_shard(cases_[index].problem, shard);
        (is_ours ? taken : other_cases_).push_back(std::move(cases_[index]));
    }
    cases_ = std::move(taken);
    shard_ = std::move(shard);
}

}  // namespace nnbench
