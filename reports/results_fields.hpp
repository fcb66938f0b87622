#pragma once

#include <concepts>
#include <type_traits>

#include "harness/core/result.hpp"

/// The layout of results.json, stated once for both the writer and the reader.
/// A file must hold each `required` field; an `optional` one that it lacks keeps its default.
/// A `sparse` one is optional, and is not written while it is empty, zero or false.
namespace nnbench::results_fields {

template <typename Record, typename Wanted>
concept Is = std::same_as<std::remove_const_t<Record>, Wanted>;

/// Files of release 0.1.0 lack the field, and tell a user's kernel only by its name.
template <typename Record>
void visit_is_user(auto& fields, Record& record) {
    if constexpr (!std::is_const_v<Record>) record.is_user = record.kernel.starts_with("user.");
    fields.optional("is_user", record.is_user);
}

void visit(auto& fields, Is<CaseRecord> auto& problem) {
    fields.required("id", problem.id);
    fields.required("operation", problem.operation);
    fields.optional("name", problem.name);
    fields.required("dtype", problem.dtype);
    fields.optional("layout", problem.layout);
    fields.sparse("form", problem.form);
    fields.optional("parameters", problem.parameters);
    fields.required("flops", problem.flops);
    fields.required("bytes", problem.bytes);
    fields.optional("is_matrix_work", problem.is_matrix_work);
    fields.sparse("skippable_flops", problem.skippable_flops);
    fields.sparse("skippable_bytes", problem.skippable_bytes);
    fields.sparse("hazard", problem.hazard);
    fields.sparse("stands_in_for", problem.stands_in_for);
    fields.sparse("models", problem.models);
    fields.sparse("definition_digest", problem.definition_digest);
}

void visit(auto& fields, Is<Promise> auto& promise) {
    fields.optional("accumulate", promise.accumulate);
    fields.optional("algorithm", promise.algorithm);
    fields.optional("deterministic", promise.deterministic);
    fields.optional("factors", promise.factors);
    fields.optional("intermediates", promise.intermediates);
}

void visit(auto& fields, Is<Timing> auto& timing) {
    fields.required("median_us", timing.median_us);
    fields.required("low_us", timing.low_us);
    fields.required("high_us", timing.high_us);
    fields.optional("noisy", timing.noisy);
    fields.optional("remeasured_us", timing.remeasured_us);
    fields.optional("samples_us", timing.samples_us);
}

void visit(auto& fields, Is<WorstElement> auto& worst) {
    fields.required("coordinates", worst.coordinates);
    fields.required("value", worst.value);
    fields.required("expected", worst.expected);
    fields.required("bound", worst.bound);
}

void visit(auto& fields, Is<Failure> auto& failure) {
    fields.required("check", failure.check);
    fields.optional("trial", failure.trial);
    fields.optional("tensor", failure.tensor);
    fields.optional("wrong_elements", failure.wrong_elements);
    fields.optional("checked_elements", failure.checked_elements);
    fields.optional("worst", failure.worst);
    fields.optional("pattern", failure.pattern);
    fields.optional("smallest_case", failure.smallest_case);
    fields.optional("reproduce", failure.reproduce);
    fields.sparse("traceback", failure.traceback);
}

void visit(auto& fields, Is<Phases> auto& phases) {
    fields.sparse("compile", phases.compile);
    fields.sparse("search", phases.search);
    fields.sparse("reference", phases.reference);
    fields.sparse("check", phases.check);
    fields.sparse("timing", phases.timing);
}

void visit(auto& fields, Is<StepProfile> auto& step) {
    fields.required("name", step.name);
    fields.sparse("median_us", step.median_us);
    fields.sparse("registers", step.resources.registers);
    fields.sparse("spill_bytes", step.resources.spill_bytes);
    fields.sparse("shared_bytes", step.resources.shared_bytes);
    fields.sparse("occupancy", step.resources.occupancy);
    fields.sparse("waves", step.resources.waves);
}

void visit(auto& fields, Is<ClockRate> auto& clock) {
    fields.required("low_mhz", clock.low_mhz);
    fields.required("high_mhz", clock.high_mhz);
    fields.sparse("throttled_by", clock.throttled_by);
}

void visit(auto& fields, Is<Profile> auto& profile) {
    fields.optional("steps", profile.steps);
    fields.sparse("clock", profile.clock);
    fields.sparse("profiler_command", profile.profiler_command);
}

void visit(auto& fields, Is<Versus> auto& versus) {
    fields.required("verdict", versus.verdict);
    fields.sparse("reason", versus.reason);
    fields.optional("promise", versus.promise);
    fields.sparse("ratio", versus.ratio);
    fields.sparse("omits", versus.omits);
    fields.sparse("view_limits", versus.view_limits);
}

void visit(auto& fields, Is<LostWorker> auto& lost) {
    fields.required("cause", lost.cause);
    fields.sparse("is_suspect", lost.is_suspect);
}

void visit(auto& fields, Is<Result> auto& result) {
    fields.required("case", result.problem);
    fields.required("kernel", result.kernel);
    fields.required("device", result.device);
    fields.optional("api", result.api);
    fields.optional("is_peer", result.is_peer);
    fields.optional("timed_outside", result.timed_outside);
    fields.optional("promise", result.promise);
    fields.optional("note", result.note);
    fields.required("verdict", result.verdict);
    fields.optional("reason", result.reason);
    fields.optional("checks", result.checks);
    fields.optional("error_ratio", result.error_ratio);
    fields.optional("sampled", result.sampled);
    fields.optional("failure", result.failure);
    fields.optional("timing", result.timing);
    fields.sparse("profile", result.profile);
    fields.sparse("versus", result.versus);
    fields.sparse("allowed", result.allowed);
    fields.sparse("omits", result.omits);
    fields.sparse("view_limits", result.view_limits);
    fields.sparse("phase_seconds", result.phases);
    visit_is_user(fields, result);
    fields.sparse("timing_method", result.timing_method);
    fields.sparse("lost_worker", result.lost_worker);
}

void visit(auto& fields, Is<Limits> auto& limits) {
    fields.optional("copy_gbps", limits.copy_gbps);
    fields.optional("f32_tflops", limits.f32_tflops);
    fields.optional("f16_matrix_tflops", limits.f16_matrix_tflops);
}

void visit(auto& fields, Is<DeviceRecord> auto& device) {
    fields.required("name", device.name);
    fields.optional("uuid", device.uuid);
    fields.optional("is_cpu", device.is_cpu);
    fields.optional("drivers", device.drivers);
    fields.optional("limits", device.limits);
}

void visit(auto& fields, Is<Method> auto& method) {
    fields.optional("timed", method.timed);
    fields.optional("cold_cache", method.cold_cache);
    fields.optional("target_width", method.target_width);
    fields.optional("time_limit_seconds", method.time_limit_seconds);
}

void visit(auto& fields, Is<Shard> auto& shard) {
    fields.required("index", shard.index);
    fields.required("count", shard.count);
    fields.optional("case_list", shard.case_list);
    fields.sparse("kernel_list", shard.kernel_list);
    fields.sparse("settings", shard.settings);
}

void visit(auto& fields, Is<Demand> auto& demand) {
    fields.required("value", demand.value);
    fields.sparse("kernels", demand.kernels);
    fields.sparse("runs_in_other_shard", demand.runs_in_other_shard);
}

void visit(auto& fields, Is<Selection> auto& selection) {
    fields.sparse("filters", selection.filters);
    fields.sparse("exclude", selection.exclude);
    fields.sparse("dtype", selection.dtype);
    fields.sparse("device", selection.device);
    fields.sparse("manifests", selection.manifests);
    fields.sparse("other_shards", selection.other_shards);
}

void visit(auto& fields, Is<SkippedRows> auto& rows) {
    fields.required("source", rows.source);
    fields.required("reason", rows.reason);
    fields.required("count", rows.count);
}

void visit(auto& fields, Is<UntriedHazards> auto& untried) {
    fields.required("kernel", untried.kernel);
    fields.required("device", untried.device);
    fields.required("operation", untried.operation);
    fields.required("hazards", untried.hazards);
    visit_is_user(fields, untried);
}

void visit(auto& fields, Is<TimeRatio> auto& ratio) {
    fields.required("old_us", ratio.old_us);
    fields.required("new_us", ratio.new_us);
    fields.required("value", ratio.value);
    fields.required("low", ratio.low);
    fields.required("high", ratio.high);
}

void visit(auto& fields, Is<Change> auto& change) {
    fields.required("case", change.case_id);
    fields.required("kernel", change.kernel);
    fields.required("device", change.device);
    fields.sparse("is_peer", change.is_peer);
    fields.required("finding", change.finding);
    fields.required("severity", change.severity);
    fields.sparse("allowed", change.allowed);
    fields.sparse("ratio", change.ratio);
    fields.sparse("detail", change.detail);
}

void visit(auto& fields, Is<Comparison> auto& comparison) {
    fields.required("threshold_percent", comparison.threshold_percent);
    fields.sparse("warnings", comparison.warnings);
    fields.sparse("mismatches", comparison.mismatches);
    fields.sparse("baseline_gaps", comparison.baseline_gaps);
    fields.required("changes", comparison.changes);
}

void visit(auto& fields, Is<ResultSet> auto& set) {
    fields.optional("nnbench_version", set.nnbench_version);
    fields.optional("date", set.date);
    fields.optional("command", set.command);
    fields.sparse("label", set.label);
    fields.optional("seed", set.seed);
    fields.optional("method", set.method);
    fields.optional("shards", set.shards);
    fields.optional("complete", set.complete);
    fields.required("devices", set.devices);
    fields.required("results", set.results);
    fields.sparse("selections", set.selections);
    fields.sparse("allow", set.allow);
    fields.sparse("skipped", set.skipped);
    fields.sparse("untried", set.untried);
    fields.sparse("comparison", set.comparison);
}

}  // namespace nnbench::results_fields
