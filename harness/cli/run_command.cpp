#include <algorithm>
#include <iostream>
#include <set>

#include <fmt/format.h>

#include "harness/cli/commands.hpp"
#include "harness/cli/dump_folder.hpp"
#include "harness/cli/run_record.hpp"
#include "harness/core/error.hpp"
#include "harness/run/baseline.hpp"
#include "harness/run/interrupt.hpp"
#include "harness/verify/dump.hpp"
#include "reports/allow.hpp"
#include "reports/console.hpp"
#include "reports/output_folder.hpp"
#include "reports/results_folder.hpp"

namespace nnbench {
namespace {

/// A CPU's times are noisy however long they are sampled, and say little.
constexpr double cpu_sampling_seconds = 0.1;

/// Tensors that cannot be read should stop the run before it starts, not in the middle.
void check_tensor_files(const Settings& settings, const Workload& workload) {
    if (settings.dump && workload.schedules().size() > 1)
        throw RequestError("--dump takes one device at a time");
    if (!settings.inputs) return;
    for (const ScheduledCase& scheduled : workload.schedules().front().cases)
        read_inputs(*settings.inputs, *scheduled.problem);
}

/// The files that the command line names. Those that they name in turn cannot pass for nnbench's own output.
std::vector<InputFile> input_files(const Options& options, const Workload& workload) {
    std::set<std::filesystem::path> files(options.selection.files.begin(), options.selection.files.end());
    files.insert(options.sweep.worker.manifests.begin(), options.sweep.worker.manifests.end());
    if (const auto& folder = options.sweep.settings.inputs) {
        for (const ScheduledCase& scheduled : workload.schedules().front().cases) {
            for (const TensorSpec& spec : scheduled.problem->tensors)
                files.insert(*folder / (spec.name + ".npy"));
        }
    }
    std::vector<InputFile> inputs;
    if (options.baseline) inputs.push_back({results_json_of(*options.baseline), "baseline"});
    for (const std::filesystem::path& file : files) inputs.push_back({file});
    return inputs;
}

/// One of a manifest's tunings may suit none of the cases, while the others are checked.
void warn_of_idle_kernels(const ResultSet& set) {
    std::map<std::string, bool> ran;
    for (const Result& result : set.results) {
        if (result.kernel.starts_with("user.")) ran[result.kernel] |= result.verdict != Verdict::unsupported;
    }
    for (const auto& [kernel, has_checked] : ran) {
        if (!has_checked)
            std::cerr << "nnbench: " << kernel << " supports none of these cases, so it was not checked\n";
    }
}

bool has_work(const Schedule& schedule) {
    return std::ranges::any_of(schedule.cases,
                               [](const ScheduledCase& each) { return !each.kernels.empty(); });
}

}  // namespace

int run_sweep(const Options& options, const Registry& registry) {
    const auto baseline = options.baseline ? std::optional(load_results(*options.baseline)) : std::nullopt;
    const Workload workload(options, registry);
    const std::span<const Schedule> schedules = workload.schedules();
    check_tensor_files(options.sweep.settings, workload);

    SweepOptions sweep = options.sweep;
    if (schedules.front().device->is_cpu()) sweep.settings.method.time_limit_seconds = cpu_sampling_seconds;
    ResultSet set = start_record(options, sweep.settings.method, workload, registry);
    GateRules rules = options.gate.rules;
    rules.is_one_shard = true;

    const auto inputs = input_files(options, workload);
    OutputFolder folder(sweep.out, inputs);
    std::optional<DumpFolder> dump;
    if (sweep.settings.dump) dump.emplace(*sweep.settings.dump, schedules.front(), registry, inputs);

    defer_interrupts();
    const auto keep_finished_results = [&] {
        set.complete = false;
        allow(set, options.gate.allow);
        if (set.results.empty() || !folder.publish(set, decide(set, {.is_one_shard = true}))) return;
        std::cerr << fmt::format("nnbench: the {} finished results are in {}\n", set.results.size(),
                                 sweep.out.string());
    };
    try {
        // At once, so that the last results cannot pass for those of a run that is killed.
        folder.set_aside();
        if (dump && has_work(schedules.front())) dump->clear();
        ScheduleRunner(sweep, set).run(schedules);
        set.complete = true;
        if (baseline)
            set.comparison =
                compare_with_baseline(*baseline, set, options.threshold_percent, schedules, sweep);
    } catch (const Interrupted&) {
        if (has_checked_anything(set)) keep_finished_results();
        throw;
    } catch (...) {
        if (!has_checked_anything(set)) folder.restore();
        keep_finished_results();
        throw;
    }

    allow(set, options.gate.allow);
    const GateDecision decision = decide(set, rules);
    const bool is_written = folder.publish(set, decision);
    print_summary(std::cout, set);
    if (set.comparison) print_comparison(std::cout, *set.comparison);
    std::cout << (is_written ? "Results and reports are in "
                             : "Nothing was checked, so the last results stay in ")
              << sweep.out.string() << '\n'
              << std::flush;
    warn_of_idle_kernels(set);
    return conclude(decision);
}

}  // namespace nnbench
