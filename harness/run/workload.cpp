#include "harness/run/workload.hpp"

#include <algorithm>
#include <ranges>
#include <set>

#include <fmt/ranges.h>

#include "harness/backends/host/backend.hpp"
#include "harness/core/error.hpp"
#include "harness/core/names.hpp"
#include "harness/io/shell.hpp"
#include "harness/run/demands.hpp"
#include "harness/suites/shard.hpp"
#include "harness/user/own_operations.hpp"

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

/// Someone who brings a kernel or an operation and names nothing else wants its operation, not all the others
/// too.
bool is_wanted(const Operation& operation, const RunRequest& request, const Registry& registry) {
    const KernelSources& sources = request.worker.kernels;
    return (sources.files.empty() && sources.operations.empty()) || is_user_operation(operation) ||
           !request.filter.include.empty() || has_own_cases(request.selection) ||
           std::ranges::any_of(registry.kernels_for(operation), is_users);
}

/// One entry for each device, which is empty without `--suite edge`.
std::vector<EdgeCases> fit_to_devices(const RunRequest& request, const Registry& registry,
                                      std::span<const Device* const> devices,
                                      std::span<const Result> baseline) {
    std::vector<const Operation*> operations;
    if (std::ranges::contains(request.selection.suites, "edge", lowercase)) {
        for (const auto& operation : registry.operations) {
            if (is_wanted(*operation, request, registry)) operations.push_back(operation.get());
        }
    }
    std::vector<EdgeCases> fitted;
    fitted.reserve(devices.size());
    for (const Device* device : devices)
        fitted.push_back(
            fitted_edge_cases(*device, operations, request.selection, request.filter, registry, baseline));
    return fitted;
}

/// A mistyped glob beside a good one would otherwise drop its cases unnoticed.
void warn_of_idle_globs(const Filter& filter, std::span<const SelectedCase> cases, const Registry& registry,
                        const EventHandler& on_event) {
    for (const std::string& glob : filter.include) {
        const Filter alone{.include = {glob}, .exclude = filter.exclude};
        const auto is_selected = [&](const SelectedCase& each) {
            return selects_some_kernel(alone, each.problem, registry);
        };
        if (std::ranges::none_of(cases, is_selected))
            on_event(event::Notice{fmt::format("--filter {:?} selects nothing", glob)});
    }
}

bool fits(const Case& problem, const Device& device, const RunRequest& request) {
    return std::ranges::any_of(device.adapters, [&](const Adapter& adapter) {
        return !find_misfit(problem, adapter.info, request.settings.method.timed);
    });
}

std::vector<std::string> suites_of(const CaseSelection& selection, const Device& device) {
    if (!selection.suites.empty() || has_own_cases(selection)) return selection.suites;
    return {device.is_cpu() ? "smoke" : "standard"};
}

std::vector<SelectedCase> listed_cases(const RunRequest& request, const Registry& registry,
                                       std::span<const Device* const> devices,
                                       std::vector<SkippedRows>& skipped, const EventHandler& on_event) {
    CaseSelection selection = request.selection;
    selection.suites = suites_of(selection, *devices.front());
    selection.why_skip_foreign = [&](const Case& problem) -> std::optional<std::string> {
        for (const Device* device : devices) {
            if (!fits(problem, *device, request))
                return fmt::format("too large for {} or its host", device->name);
        }
        return std::nullopt;
    };
    auto [cases, notes, rows] = select_cases(selection, registry);
    skipped = std::move(rows);
    for (const std::string& note : notes) on_event(event::Notice{note});
    return std::move(cases);
}

/// Those that the filter keeps, and the fitted ones.
std::vector<SelectedCase> wanted_cases(std::vector<SelectedCase> cases, const RunRequest& request,
                                       const Registry& registry, const Device& device,
                                       std::span<const EdgeCases> fitted, const EventHandler& on_event) {
    const std::string example = cases.front().problem.id();
    const std::size_t before = cases.size();
    std::erase_if(cases, [&](const SelectedCase& each) {
        return !is_wanted(*each.problem.operation, request, registry) ||
               !selects_some_kernel(request.filter, each.problem, registry);
    });
    std::set<std::string> fitted_ids;
    for (const EdgeCases& edge : fitted) {
        for (const Case& problem : edge.cases) {
            if (fitted_ids.insert(problem.id()).second) cases.push_back({problem, "--suite edge"});
        }
    }
    if (cases.empty()) {
        const Filter& filter = request.filter;
        const std::vector<std::string> suites = suites_of(request.selection, device);
        const auto option = [](const char* name, const std::vector<std::string>& globs) {
            return globs.empty() ? "" : fmt::format(" {} {}", name, shell_command(globs));
        };
        throw RequestError(fmt::format(
            "nothing matches{}{} among the {} cases{}; ids look like {}", option("--filter", filter.include),
            option("--exclude", filter.exclude), before,
            suites.empty() ? "" : fmt::format(" of --suite {}", fmt::join(suites, " ")), example));
    }
    warn_of_idle_globs(request.filter, cases, registry, on_event);
    return cases;
}

void refuse_idle_manifests(const RunRequest& request, const Registry& registry,
                           std::span<const SelectedCase> cases) {
    if (request.worker.kernels.files.empty()) return;
    for (const auto& [problem, origin] : cases) {
        for (const Kernel* kernel : registry.kernels_for(*problem.operation))
            if (is_users(kernel) && request.filter.selects(problem.id(), kernel->name)) return;
    }
    throw RequestError("--kernel would check nothing: the cases or the filters leave out all its kernels");
}

/// No kernel is built in for a user's operation.
void refuse_operations_without_kernels(const Registry& registry) {
    std::string_view idle;
    for (const auto& operation : registry.operations) {
        if (!is_user_operation(*operation)) continue;
        if (!registry.kernels_for(*operation).empty()) return;
        idle = operation->name();
    }
    if (idle.empty()) return;
    throw RequestError(fmt::format(
        "no kernel computes {0}; give one with --kernel, or start one with `nnbench new --op FILE {0} NAME`",
        idle));
}

/// A suite is meant for many devices, and its cases that do not fit are `unsupported`. Users' own are
/// refused.
void refuse_misfits(const RunRequest& request, std::span<const SelectedCase> cases, const Device& device) {
    if (!has_own_cases(request.selection)) return;
    for (const auto& [problem, origin] : cases) {
        if (fits(problem, device, request)) continue;
        const auto misfit = find_misfit(problem, device.adapters.front().info, request.settings.method.timed);
        throw RequestError(fmt::format("{}: {} does not fit {}: {}", origin, problem.id(), device.name,
                                       misfit.value_or("")));
    }
}

/// Kernels that are all NumPy's have nothing to do on a GPU.
std::string device_choice(const RunRequest& request, const PythonKernels& python) {
    const bool needs_cpu = std::ranges::all_of(request.worker.kernels.files, is_python_file) &&
                           std::ranges::none_of(python.declared.kernels,
                                                [](const PythonDeclaration& each) {
                                                    return each.runs_on_gpu && !each.file.empty();
                                                }) &&
                           !request.worker.kernels.files.empty();
    return request.device.empty() && needs_cpu ? "cpu" : request.device;
}

}  // namespace

Workload::Workload(const RunRequest& request, Registry registry, const EventHandler& on_event,
                   std::span<const Result> baseline)
    : registry_(std::move(registry)) {
    const KernelSources& sources = request.worker.kernels;
    PythonKernels python{.has_default_peers = request.runs_builtin_kernels};
    if (!sources.in_python().empty()) python.declared = read_declarations(sources.in_python().to_arguments());
    machine_ = find_devices();
    if (!python.declared.kernels.empty()) add_host_adapter(machine_);
    const auto devices = select_devices(machine_, device_choice(request, python));
    python.is_cpu = devices.front()->is_cpu();
    if (!request.runs_builtin_kernels)
        std::erase_if(registry_.kernels, [](const Kernel& each) { return each.is_builtin; });
    const std::vector<KernelFile> files = add_user_kernels(registry_, sources, python);
    refuse_operations_without_kernels(registry_);
    const std::vector<EdgeCases> fitted = fit_to_devices(request, registry_, devices, baseline);
    cases_ = listed_cases(request, registry_, devices, skipped_, on_event);
    kernel_files_ = demands_of(files, request, cases_);
    cases_ = wanted_cases(std::move(cases_), request, registry_, *devices.front(), fitted, on_event);
    refuse_idle_manifests(request, registry_, cases_);
    if (request.shard) keep_shard(*request.shard);
    for (const auto [device, edge] : std::views::zip(devices, fitted)) {
        refuse_misfits(request, cases_, *device);
        schedules_.push_back(
            make_schedule(*device, cases_, request.filter, registry_, edge, request.settings.method.timed));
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
