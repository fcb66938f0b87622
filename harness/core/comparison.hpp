#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// What a comparison with a baseline found. It is stored with the results; reports/comparison.hpp makes it.
namespace nnbench {

/// In the order in which reports list them.
enum class Finding {
    broken,     ///< It passed and now does not; or it fails, and did not run before.
    weakened,   ///< It passes, under a weaker promise.
    slower,     ///< Past the threshold, and past the noise.
    missing,    ///< Only in the old set.
    redefined,  ///< The id now names a case with other parameters.
    failing,    ///< It fails, as it did before.
    fixed,      ///< It passes now, and did not.
    faster,
    undecided,  ///< The noise could hide or fake a change of the threshold's size.
    added,      ///< Only in the new set.
    replaced,   ///< A substitute case of the old set, whose hazard another case now probes.
    same,
    untimed,      ///< It passes in both, but there are no two times to compare.
    unsupported,  ///< Now, and it did not pass before.
    unselected    ///< Only in the old set, and outside the new run's selection.
};

/// What a change means for the exit status.
enum class Severity { none, regression, inconclusive };

std::string_view to_string(Finding finding);
std::string_view to_string(Severity severity);
Finding parse_finding(std::string_view text);
Severity parse_severity(std::string_view text);

/// The new time over the old, with its 99% confidence interval.
struct TimeRatio {
    double old_us = 0;
    double new_us = 0;
    double value = 0;
    double low = 0;
    double high = 0;
};

/// One result id on one device, in either set or both.
struct Change {
    std::string case_id;
    std::string kernel;
    std::string device;
    bool is_peer = false;
    Finding finding = Finding::same;
    Severity severity = Severity::none;
    bool allowed = false;  ///< By --allow, so that its severity does not count.
    std::optional<TimeRatio> ratio;
    std::string detail;  ///< "pass → fail: the reason", or how often it was measured again.

    [[nodiscard]] std::string id() const { return case_id + "/" + kernel; }
    [[nodiscard]] bool is_regression() const { return severity == Severity::regression && !allowed; }
    [[nodiscard]] bool is_inconclusive() const { return severity == Severity::inconclusive && !allowed; }
};

inline constexpr double default_threshold_percent = 5;

struct Comparison {
    double threshold_percent = default_threshold_percent;
    /// How the runs differ, apart from their results: device, driver, method.
    std::vector<std::string> warnings;
    /// Why the baseline cannot judge this run, each with the way out.
    std::vector<std::string> mismatches;
    /// Why the baseline may lack results.
    std::vector<std::string> baseline_gaps;
    /// By finding and, within one, the largest slowdown first.
    std::vector<Change> changes;
};

}  // namespace nnbench
