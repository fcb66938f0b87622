#pragma once

#include <span>
#include <string>
#include <vector>

#include "reports/history/change_points.hpp"

namespace nnbench {

/// The runs that share a label, such as the shards of one commit.
struct Revision {
    std::string label;
    std::string date;  ///< Of the first of them.
};

/// One result id, on one model of device, by one method, with one set of parameters.
struct Trend {
    std::string id;
    std::string device;
    std::string remark;  ///< What tells it from another of the same id and device.
    /// By revision: the median over its runs, or 0 where it has no time.
    std::vector<double> times_us;
    std::vector<std::size_t> failures;  ///< The revisions where it failed, crashed or timed out.
    std::vector<TrendChange> changes;   ///< Their positions are revisions.
};

struct History {
    double threshold_percent = 0;
    std::vector<Revision> revisions;  ///< Oldest first.
    std::vector<Trend> trends;        ///< The largest slowdown first.
};

/// A run with no label goes by its path. Throws RequestError for a file that cannot be read, and if no result
/// has a time.
History load_history(std::span<const std::string> paths, double threshold_percent);

/// The first characters of a commit's hash, or any other label as it is.
std::string abbreviated(const std::string& label);
/// "step +12% at LABEL", "drift -8.1% from LABEL to LABEL"
std::string describe(const TrendChange& change, const History& history);

}  // namespace nnbench
