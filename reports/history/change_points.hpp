#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace nnbench {

/// A change in a series of times, between two of its positions.
struct TrendChange {
    enum class Kind {
        step,   ///< From one time to the next.
        drift,  ///< Over many, none of which is a step.
    };

    Kind kind = Kind::step;
    std::size_t first = 0;
    std::size_t last = 0;
    double ratio = 1;  ///< Of the fitted times.
};

/// The changes past `threshold_percent` and past the series' own scatter, in order. A lone outlier is none.
/// `usual_noise` is the relative scatter to assume of a series that is too short to show its own.
std::vector<TrendChange> find_trend_changes(std::span<const double> times, double threshold_percent,
                                            double usual_noise);

}  // namespace nnbench
