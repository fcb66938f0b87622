#include <algorithm>
#include <ctime>
#include <iostream>

#include <fmt/format.h>

#include "harness/cli/commands.hpp"
#include "harness/cli/workload.hpp"
#include "harness/core/error.hpp"
#include "harness/core/installation.hpp"
#include "harness/run/baseline.hpp"
#include "harness/run/interrupt.hpp"
#include "harness/verify/dump.hpp"
#include "reports/console.hpp"
#include "reports/output.hpp"
#include "reports/results_json.hpp"

namespace nnbench {
namespace {

/// A CPU's times are noisy however long they are sampled, and say little.
constexpr double cpu_sampling_seconds = 0.1;

std::string utc_now() {
    const std::time_t now = std::time(nullptr);
    std::tm parts{};
    std::array<char, 32> text{};
    return {text.data(), std::strftime(text.data(), text.size(), "%FT%TZ", gmtime_r(&now, &parts))};
}

std::optional<ResultSet> load_baseline(const Options& options) {
    if (!options.baseline) return std::nullopt;
    protect_baseline(*options.baseline, options.sweep.out);
    return load_results(*options.baseline);
}

/// A folder that cannot be read or written should stop the run before it starts, not in the middle.
void check_folders(const Settings& settings, const Workload& workload) {
    if (settings.dump) {
        if (workload.schedules().size() > 1) throw RequestError("--dump takes one device at a time");
        std::error_code error;
        std::filesystem::create_directories(*settings.dump, error);
        if (error)
            throw RequestError(fmt::format("cannot write {}: {}", settings.dump->string(), error.message()));
    }
    if (!settings.inputs) return;
    for (const Appointment& appointment : workload.schedules().front().appointments)
        read_inputs(*settings.inputs, *appointment.problem);
}

bool has_run(const Result& result) {
    return result.verdict != Verdict::unsupported;
}

void warn_of_idle_kernels(const ResultSet& set, const Registry& registry, const Filter& filter) {
    std::map<std::string, bool> ran;
    // Without a filter, every kernel from --kernel was meant to run.
    for (const Kernel& kernel : registry.kernels) {
        if (kernel.name.starts_with("user.") && filter.include.empty() && filter.exclude.empty())
            ran[kernel.name] = false;
    }
    for (const Result& result : set.results) {
        if (result.kernel.starts_with("user.")) ran[result.kernel] |= has_run(result);
    }
    for (const auto& [kernel, has_checked] : ran) {
        if (!has_checked)
            std::cerr << "nnbench: " << kernel << " supports none of these cases, so it was not checked\n";
    }
}

int exit_status(const ResultSet& set, const std::optional<Comparison>& comparison) {
    if (comparison && !comparison->mismatches.empty()) throw RequestError(comparison->mismatches.front());
    if (std::ranges::any_of(set.results, &Result::is_failure) ||
        (comparison && std::ranges::any_of(comparison->changes, &Change::is_regression)))
        return 1;
    if (std::ranges::any_of(set.results, has_run)) return 0;
    throw RequestError(set.results.empty() ? "nothing ran: this shard has no case"
                                           : "nothing ran: every kernel that was chosen is unsupported here");
}

}  // namespace

int run_sweep(const Options& options, const Registry& registry) {
    const auto baseline = load_baseline(options);
    const Workload workload(options, registry);
    check_folders(options.sweep.settings, workload);

    SweepOptions sweep = options.sweep;
    if (workload.schedules().front().device->is_cpu())
        sweep.settings.method.time_limit_seconds = cpu_sampling_seconds;
    ResultSet set{.nnbench_version = std::string(version()),
                  .date = utc_now(),
                  .command = options.command,
                  .seed = sweep.settings.seed,
                  .method = sweep.settings.method,
                  .complete = false,
                  .skipped = workload.skipped()};
    if (workload.shard()) set.shards = {*workload.shard()};

    defer_interrupts();
    std::optional<Comparison> comparison;
    try {
        ScheduleRunner(sweep, set).run(workload.schedules());
        set.complete = true;
        if (baseline)
            comparison =
                compare_with_baseline(*baseline, set, options.threshold_percent, workload.schedules(), sweep);
    } catch (...) {
        if (!set.results.empty()) {
            write_reports(set, sweep.out);
            std::cerr << fmt::format("nnbench: the {} finished results are in {}\n", set.results.size(),
                                     sweep.out.string());
        }
        throw;
    }

    write_reports(set, sweep.out, comparison ? &*comparison : nullptr);
    print_summary(std::cout, set);
    if (comparison) print_comparison(std::cout, *comparison);
    std::cout << "Results and reports are in " << sweep.out.string() << '\n' << std::flush;
    warn_of_idle_kernels(set, registry, options.filter);
    const int status = exit_status(set, comparison);
    // The built-in kernels' passes must not open a gate that was meant for the user's.
    const auto is_users_check = [](const Result& each) {
        return each.kernel.starts_with("user.") && has_run(each);
    };
    if (status == 0 && !sweep.worker.manifests.empty() && !workload.shard() &&
        std::ranges::none_of(set.results, is_users_check))
        throw RequestError("nothing of yours ran: every kernel from --kernel is unsupported here");
    return status;
}

}  // namespace nnbench
