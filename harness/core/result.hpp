#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "harness/core/element.hpp"
#include "harness/core/parameters.hpp"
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
    Parameters parameters;
    double flops = 0;
    double bytes = 0;
    bool is_matrix_work = false;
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
};

/// One case, one kernel, one device.
struct Result {
    CaseRecord problem;
    std::string kernel;
    std::string device;  ///< A DeviceRecord's name.
    std::string api;     ///< vulkan or hip; empty for a time from outside.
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
    std::optional<Timing> timing;  ///< Only with pass.

    [[nodiscard]] std::string id() const { return problem.id + "/" + kernel; }
    /// Whether it should make the exit status 1.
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

    bool operator==(const Shard&) const = default;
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
};

}  // namespace nnbench
