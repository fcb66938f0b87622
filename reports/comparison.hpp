#pragma once

#include <cstddef>
#include <iosfwd>
#include <optional>
#include <string>
#include <vector>

#include "harness/core/result.hpp"
#include "reports/noise.hpp"

namespace nnbench {

inline constexpr double default_threshold_percent = 5;

/// In the order in which reports list them.
enum class Finding {
    broken,     ///< It passed, and now has another verdict.
    slower,     ///< Past the threshold, and past the noise.
    failing,    ///< It does not pass, and did not before.
    missing,    ///< Only in the old set.
    redefined,  ///< The id now names a case with other parameters.
    fixed,      ///< It passes now, and did not.
    faster,
    undecided,  ///< The noise could hide or fake a change of the threshold's size.
    added,      ///< Only in the new set.
    same,
    untimed,     ///< It passes in both, but one has no time.
    unsupported  ///< In both.
};

std::string_view to_string(Finding finding);

/// One result id on one device, in either set or both.
struct Change {
    std::string id;
    std::string device;
    bool is_peer = false;
    Finding finding = Finding::same;
    std::optional<TimeRatio> ratio;
    std::string detail;                    ///< "pass → fail: the reason", or how often it was measured again.
    std::optional<std::size_t> new_index;  ///< In the new set's results.

    /// Whether a summary should list it.
    [[nodiscard]] bool is_news() const {
        return finding != Finding::same && finding != Finding::untimed && finding != Finding::unsupported;
    }
    [[nodiscard]] bool is_regression() const {
        return !is_peer && (finding == Finding::broken || finding == Finding::slower);
    }
};

struct Comparison {
    double threshold_percent = default_threshold_percent;
    /// How the runs differ, apart from their results: device, driver, method.
    std::vector<std::string> warnings;
    /// By finding and, within one, the largest slowdown first.
    std::vector<Change> changes;

    [[nodiscard]] bool has_regression() const;

    /// The indices of the new results that are worth measuring again: slower, or undecided on the slow side.
    /// Add the medians to their `Timing::remeasured_us` and compare again.
    [[nodiscard]] std::vector<std::size_t> suspects() const;

    /// "1 slower, 40 same".
    [[nodiscard]] std::string describe_findings() const;
    /// "2 regressions at a threshold of 5%".
    [[nodiscard]] std::string conclusion() const;
};

/// Throws RequestError if the threshold is negative, or the sets have no result in common that ran.
Comparison compare(const ResultSet& old_set, const ResultSet& new_set, double threshold_percent);

/// Whether two records with one id are the same work. A key that only one of them has is no difference.
bool is_same_work(const CaseRecord& first, const CaseRecord& second);

/// "100 µs → 112 µs, 1.120× (1.078 to 1.163)", then the detail.
std::string describe(const Change& change);

void print_comparison(std::ostream& out, const Comparison& comparison);

}  // namespace nnbench
