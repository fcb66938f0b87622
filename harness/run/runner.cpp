#include "harness/run/runner.hpp"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "harness/core/error.hpp"
#include "harness/run/baseline.hpp"
#include "harness/run/dump_folder.hpp"
#include "harness/run/interrupt.hpp"
#include "harness/run/run_record.hpp"
#include "harness/run/sweep.hpp"
#include "harness/verify/dump.hpp"
#include "reports/allow.hpp"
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

/// The files that the request names. Those that they name in turn cannot pass for nnbench's own output.
std::vector<InputFile> input_files(const RunRequest& request, const Workload& workload) {
    std::set<std::filesystem::path> files(request.selection.files.begin(), request.selection.files.end());
    files.insert(request.worker.kernels.files.begin(), request.worker.kernels.files.end());
    files.insert(request.worker.kernels.earlier_forms.begin(), request.worker.kernels.earlier_forms.end());
    files.insert(request.worker.kernels.operations.begin(), request.worker.kernels.operations.end());
    if (const auto& folder = request.settings.inputs) {
        for (const ScheduledCase& scheduled : workload.schedules().front().cases) {
            for (const TensorSpec& spec : scheduled.problem->tensors)
                files.insert(*folder / (spec.name + ".npy"));
        }
    }
    std::vector<InputFile> inputs;
    if (request.baseline) inputs.push_back({results_json_of(*request.baseline), "baseline"});
    for (const std::filesystem::path& file : files) inputs.push_back({file});
    return inputs;
}

/// One of a manifest's tunings may suit none of the cases, while the others are checked.
void warn_of_idle_kernels(const ResultSet& set, const EventHandler& on_event) {
    std::map<std::string, bool> ran;
    for (const Result& result : set.results) {
        if (result.is_user && !result.is_peer) ran[result.kernel] |= result.verdict != Verdict::unsupported;
    }
    for (const auto& [kernel, has_checked] : ran) {
        if (!has_checked)
            on_event(event::Notice{kernel + " supports none of these cases, so it was not checked"});
    }
}

bool has_work(const Schedule& schedule) {
    return std::ranges::any_of(schedule.cases,
                               [](const ScheduledCase& each) { return !each.kernels.empty(); });
}

}  // namespace

RunOutcome run_request(const RunRequest& request, const Registry& registry, const EventHandler& on_event) {
    const bool has_earlier_forms = !request.worker.kernels.earlier_forms.empty();
    if (has_earlier_forms && (request.baseline || request.settings.dump))
        throw RequestError("--versus cannot be combined with --baseline or --dump");
    if (request.threshold_percent && !has_earlier_forms && !request.baseline)
        throw RequestError("--threshold requires --baseline or --versus");
    const auto baseline = request.baseline ? std::optional(load_results(*request.baseline)) : std::nullopt;
    const Workload workload(request, registry, on_event,
                            baseline ? std::span(baseline->results) : std::span<const Result>());
    const std::span<const Schedule> schedules = workload.schedules();
    check_tensor_files(request.settings, workload);

    RunRequest sweep = request;
    if (schedules.front().device->is_cpu()) sweep.settings.method.time_limit_seconds = cpu_sampling_seconds;
    ResultSet set = start_record(sweep, workload);
    GateRules rules = request.gate.rules;
    rules.is_one_shard = true;

    const auto inputs = input_files(request, workload);
    OutputFolder folder(sweep.out, inputs);
    std::optional<DumpFolder> dump;
    if (sweep.settings.dump)
        dump.emplace(*sweep.settings.dump, schedules.front(), workload.registry(), inputs);

    if (request.defers_interrupts) defer_interrupts();
    const auto keep_finished_results = [&] {
        set.complete = false;
        allow(set, request.gate.allow);
        if (set.results.empty() || !folder.publish(set, decide(set, {.is_one_shard = true}))) return;
        on_event(event::Notice{
            fmt::format("the {} finished results are in {}", set.results.size(), sweep.out.string())});
    };
    try {
        // At once, so that the last results cannot pass for those of a run that is killed.
        folder.set_aside();
        if (dump && has_work(schedules.front())) dump->clear();
        run_schedules(sweep, schedules, set, on_event);
        set.complete = true;
        if (baseline) set.comparison = compare_with_baseline(*baseline, set, schedules, sweep, on_event);
        if (has_earlier_forms)
            set.comparison = compare_with_earlier_forms(
                set, request.threshold_percent.value_or(default_paired_threshold_percent));
    } catch (const Interrupted&) {
        if (has_checked_anything(set)) keep_finished_results();
        throw;
    } catch (...) {
        if (!has_checked_anything(set)) folder.restore();
        keep_finished_results();
        throw;
    }

    allow(set, request.gate.allow);
    GateDecision decision = decide(set, rules);
    const bool is_written = folder.publish(set, decision);
    warn_of_idle_kernels(set, on_event);
    return {std::move(set), std::move(decision), is_written};
}

}  // namespace nnbench
