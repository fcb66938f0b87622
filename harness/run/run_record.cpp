#include "harness/run/run_record.hpp"

#include <algorithm>
#include <ctime>

#include <fmt/format.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "harness/core/embedded.hpp"
#include "harness/core/files.hpp"
#include "harness/core/installation.hpp"
#include "harness/run/label.hpp"
#include "harness/user/manifest.hpp"
#include "harness/user/own_operations.hpp"
#include "reports/shards.hpp"

namespace nnbench {
namespace {

std::string utc_now() {
    const std::time_t now = std::time(nullptr);
    std::tm parts{};
    std::array<char, 32> text{};
    return {text.data(), std::strftime(text.data(), text.size(), "%FT%TZ", gmtime_r(&now, &parts))};
}

/// Whether another shard has a case for some kernel that `is_meant` picks.
bool runs_elsewhere(const RunRequest& request, const Workload& workload, const Registry& registry,
                    const auto& is_meant) {
    for (const SelectedCase& other : workload.other_cases()) {
        const std::string id = other.problem.id();
        for (const Kernel* kernel : registry.kernels_for(*other.problem.operation)) {
            if (!is_meant(other.problem, kernel->name) || !request.filter.selects(id, kernel->name)) continue;
            for (const Schedule& schedule : workload.schedules()) {
                if (!find_obstacle(*kernel, other.problem, *schedule.device, request.settings.method.timed))
                    return true;
            }
        }
    }
    return false;
}

Selection selection_of(const RunRequest& request, const Workload& workload, const Registry& registry) {
    Selection selection{
        .exclude = request.filter.exclude, .dtype = request.selection.dtype, .device = request.device};
    for (const std::string& glob : request.filter.include) {
        const Filter alone{.include = {glob}};
        const auto matches = [&](const Case& problem, const std::string& kernel) {
            return alone.selects(problem.id(), kernel);
        };
        selection.filters.push_back(
            {.value = glob, .runs_in_other_shard = runs_elsewhere(request, workload, registry, matches)});
    }
    selection.manifests = workload.kernel_files();
    for (Demand& manifest : selection.manifests) {
        manifest.runs_in_other_shard =
            runs_elsewhere(request, workload, registry, [&](const Case& problem, const std::string& kernel) {
                return std::ranges::contains(manifest.kernels,
                                             fmt::format("{}/{}", problem.operation->name(), kernel));
            });
    }
    for (const SelectedCase& other : workload.other_cases())
        selection.other_shards.push_back(other.problem.id());
    std::ranges::sort(selection.other_shards);
    return selection;
}

/// The kernels that the whole split runs, and the files that they are made from.
std::string kernel_list_digest(const RunRequest& request, const Workload& workload,
                               const Registry& registry) {
    std::uint64_t sum = 0;
    const auto add = [&](std::string_view text) { sum += XXH3_64bits(text.data(), text.size()); };
    const auto add_case = [&](const Case& problem) {
        // Substitutes differ between devices.
        if (!problem.stands_in_for.empty()) return;
        const std::string id = problem.id();
        for (const Kernel* kernel : registry.kernels_for(*problem.operation)) {
            if (request.filter.selects(id, kernel->name) &&
                workload.schedules().front().device->adapter(kernel->api) != nullptr)
                add(id + '/' + kernel->name);
        }
    };
    for (const ScheduledCase& scheduled : workload.schedules().front().cases) add_case(*scheduled.problem);
    for (const SelectedCase& other : workload.other_cases()) add_case(other.problem);
    for (const EmbeddedFile& file : embedded_files()) add(file.bytes);
    for (const auto& operation : registry.operations) {
        if (is_user_operation(*operation)) add(operation->definition_digest());
    }
    for (const std::filesystem::path& path : request.worker.kernels.files) {
        add(read_file(path, max_index));
        if (is_python_file(path)) continue;
        for (const std::filesystem::path& file : source_files_of(path, registry))
            add(read_file(file, max_index));
    }
    return fmt::format("{:016x}", sum);
}

}  // namespace

ResultSet start_record(const RunRequest& request, const Workload& workload) {
    const Registry& registry = workload.registry();
    ResultSet set{.nnbench_version = std::string(version()),
                  .date = utc_now(),
                  .command = request.command,
                  .seed = request.settings.seed,
                  .method = request.settings.method,
                  .complete = false,
                  .selections = {selection_of(request, workload, registry)},
                  .allow = request.gate.allow,
                  .skipped = workload.skipped(),
                  .untried = workload.untried_hazards()};
    set.label = request.label ? *request.label : current_commit();
    if (workload.shard()) {
        Shard& shard = set.shards.emplace_back(*workload.shard());
        shard.kernel_list = kernel_list_digest(request, workload, registry);
        shard.settings = shard_settings(set, workload.schedules().front().device->is_cpu());
        if (request.settings.inputs) shard.settings += ", given inputs";
    }
    return set;
}

}  // namespace nnbench
