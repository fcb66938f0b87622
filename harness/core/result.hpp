#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "harness/core/comparison.hpp"
#include "harness/core/format.hpp"
#include "harness/core/layout.hpp"
#include "harness/core/parameters.hpp"
#include "harness/core/profile.hpp"
#include "harness/core/promise.hpp"

namespace nnbench {

struct Case;

enum class Verdict { pass, fail, crash, timeout, unsupported };

std::string_view to_string(Verdict verdict);
Verdict parse_verdict(std::string_view text);

/// What reports need of a case, with no tie to the registry.
struct CaseRecord {
    std::string id;
    std::string operation;
    std::string name;
    DType dtype = DType::f32;
    Layout layout = Layout::none;
    std::string form;  ///< What follows the dtype in the id: "+g-f16+padded".
    Parameters parameters;
    double flops = 0;
    double bytes = 0;
    bool is_matrix_work = false;
    /// As in Case.
    double skippable_flops = 0;
    double skippable_bytes = 0;
    std::string hazard;
    std::string stands_in_for;
    std::map<std::string, Index> models;
    std::string definition_digest;  ///< Of a user's operation.

    /// Over all its models, or 1 if it is in none.
    [[nodiscard]] Index repeats() const;
};

CaseRecord record_of(const Case& problem);

struct Timing {
    std::vector<double> samples_us;
    double median_us = 0;
    /// The median's 95% confidence interval.
    double low_us = 0;
    double high_us = 0;
    /// The interval was still wide when the time ran out.
    bool noisy = false;
    /// The medians of further measurements, each in a new process, taken before a slowdown is blamed.
    std::vector<double> remeasured_us;
};

struct WorstElement {
    std::vector<Index> coordinates;
    double value = 0;  ///< May be NaN or infinite.
    double expected = 0;
    double bound = 0;
};

/// What is known of a fail. A crash or a timeout has only `reproduce`.
struct Failure {
    std::string check;  ///< exact, real-valued, hard-data, memory, repeatability or timed-output
    std::string trial;
    std::string tensor;
    Index wrong_elements = 0;
    Index checked_elements = 0;
    std::optional<WorstElement> worst;
    std::string pattern;        ///< "only the last column"
    std::string smallest_case;  ///< The smallest case found that still fails, as `--case` takes it.
    std::string reproduce;      ///< A shell command.
    std::string traceback;      ///< Of a function that raised an exception.
};

/// How a kernel's earlier form did on the same case, with --versus.
struct Versus {
    Verdict verdict = Verdict::unsupported;
    std::string reason;
    Promise promise;
    std::optional<TimeRatio> ratio;  ///< From samples taken in turn, if both passed.
    std::vector<std::string> omits;
    std::vector<std::string> view_limits;
};

/// Where a result's share of the run's wall time went, in seconds. Work that several results share counts for
/// the first one that waited for it.
struct Phases {
    double compile = 0;
    double search = 0;     ///< A library's choice of algorithm.
    double reference = 0;  ///< Inputs, references and bounds that were not ready in time.
    double check = 0;
    double timing = 0;

    bool operator==(const Phases&) const = default;
};

/// A worker ended at this result's case or just before it, and no kernel could be blamed.
struct LostWorker {
    std::string cause;
    /// Kernels had run in it, and neither lack of memory nor a compiler explains its end.
    bool is_suspect = false;
};

/// A record holds one end, and a suspect one is never replaced.
inline void record_end(std::optional<LostWorker>& record, const std::optional<LostWorker>& end) {
    if (end && (!record || !record->is_suspect)) record = end;
}

/// One case, one kernel, one device.
struct Result {
    CaseRecord problem;
    std::string kernel;
    std::string device;  ///< A DeviceRecord's name.
    std::string api;     ///< vulkan, hip or host; empty for a time from outside.
    bool is_peer = false;
    /// Timed by another program, and not put through nnbench's checks.
    bool timed_outside = false;
    Promise promise;
    std::string note;

    Verdict verdict = Verdict::unsupported;
    std::string reason;               ///< One line, for every verdict but pass.
    std::vector<std::string> checks;  ///< The ones that it passed.
    /// The worst error divided by its bound. May be infinite.
    std::optional<double> error_ratio;
    bool sampled = false;  ///< The case was too large for a reference of every element.
    std::optional<Failure> failure;
    std::optional<Timing> timing;    ///< Only with pass.
    bool allowed = false;            ///< --allow names it, so it does not count against the exit status.
    std::optional<Profile> profile;  ///< Only with a timing.
    std::optional<Versus> versus;
    bool is_user = false;  ///< The kernel is not built in.
    /// Also with a failure in the timed runs.
    TimingMethod timing_method = TimingMethod::queued;
    std::vector<std::string> omits;  ///< As in Plan.
    std::optional<Phases> phases;
    std::optional<LostWorker> lost_worker;
    std::vector<std::string> view_limits;  ///< As in Plan.

    [[nodiscard]] std::string id() const { return problem.id + "/" + kernel; }
    [[nodiscard]] bool has_suspect_worker() const { return lost_worker && lost_worker->is_suspect; }
    /// Whether a kernel that is no peer failed, crashed or timed out.
    [[nodiscard]] bool is_failure() const {
        return !is_peer && verdict != Verdict::pass && verdict != Verdict::unsupported;
    }
};

/// Measured on the device in the same way as the kernels. 0 means not measured.
struct Limits {
    double copy_gbps = 0;
    double f32_tflops = 0;
    double f16_matrix_tflops = 0;
};

struct DeviceRecord {
    std::string name;  ///< Unique in its set: a second card of the same model is "NAME #2".
    std::string uuid;
    bool is_cpu = false;
    std::map<std::string, std::string> drivers;  ///< By API.
    std::map<std::string, Limits> limits;        ///< By API. The roofline is the best of them.
};

struct Method {
    bool timed = true;  ///< False with --verify-only.
    bool cold_cache = true;
    /// Sampling stops when the interval's width is within this share of the median, or at the time limit.
    double target_width = 0.02;
    double time_limit_seconds = 0.5;

    bool operator==(const Method&) const = default;
};

struct Shard {
    int index = 1;  ///< From 1.
    int count = 1;
    std::string case_list;  ///< A digest of the cases of all the shards, which tells one split from another.
    std::string kernel_list;  ///< The same for the kernels, with the sources of users' own.
    /// The seed and the mode: "seed 0, cold cache, GPU". The shards of one run agree on it.
    std::string settings;

    bool operator==(const Shard&) const = default;
};

/// A manifest or a --filter glob. Each must lead to some result that ran.
struct Demand {
    std::string value;                 ///< The path or the glob.
    std::vector<std::string> kernels;  ///< A manifest's; empty for a glob.
    bool runs_in_other_shard = false;

    bool operator==(const Demand&) const = default;
};

/// What a run was asked for. It tells a result that is gone from one that was left out on purpose.
struct Selection {
    std::vector<Demand> filters;
    std::vector<std::string> exclude;
    std::optional<DType> dtype;
    std::string device;  ///< As --device had it.
    std::vector<Demand> manifests;
    std::vector<std::string> other_shards;  ///< The ids of their cases, sorted.

    bool operator==(const Selection&) const = default;
};

/// Rows of a case list that nnbench cannot run.
struct SkippedRows {
    std::string source;  ///< The file or the suite.
    std::string reason;
    Index count = 0;

    bool operator==(const SkippedRows&) const = default;
};

/// The hazards of an operation's edge cases that no shape which the kernel takes has.
struct UntriedHazards {
    std::string kernel;
    std::string device;
    std::string operation;
    std::vector<std::string> hazards;
    bool is_user = false;

    /// As `hazards` has them.
    static std::string of_row(std::string_view hazard, std::string_view row);
    static std::string of_variant(std::string_view variant);
    /// Whether they include the row or the variant for which this case was fitted.
    [[nodiscard]] bool has(const CaseRecord& fitted) const;

    bool operator==(const UntriedHazards&) const = default;
};

/// One run, or several merged.
struct ResultSet {
    std::string nnbench_version;
    std::string date;  ///< ISO 8601, UTC.
    std::string command;
    std::uint64_t seed = 0;
    Method method;
    std::vector<Shard> shards;  ///< The shards that it holds; empty if the run was not split.
    bool complete = true;       ///< False if the run was interrupted or is still going.
    std::vector<DeviceRecord> devices;
    std::vector<Result> results;
    std::vector<Selection> selections;  ///< One for each different run.
    std::vector<std::string> allow;     ///< The globs of --allow.
    std::vector<SkippedRows> skipped;
    std::vector<UntriedHazards> untried;
    std::optional<Comparison> comparison;  ///< With a baseline.
    std::string label;                     ///< --label, or the commit of the working folder.
};

}  // namespace nnbench
