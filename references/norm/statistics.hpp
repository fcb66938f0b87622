#pragma once

#include "harness/core/promise.hpp"
#include "references/norm/shape.hpp"

// A group's mean and variance, and how far a right kernel may be from them. docs/normalisation.md derives it.
namespace nnbench::norm {

struct Statistics {
    /// If not, the mean is taken to be zero, and the variance is the mean square.
    bool is_centred = true;
    double mean = 0;
    double variance = 0;
    double rstd = 0;
    double magnitude = 0;  ///< The mean of |x|.
    double denormal = 0;   ///< The largest |x| that a device may read as zero.
};

struct StatisticsError {
    double mean = 0;
    double rstd = 0;
};

/// `group` is counted over all samples.
Statistics group_statistics(const Shape& shape, const HostTensor& x, Index group, bool is_centred);

StatisticsError statistics_error(const Shape& shape, const HostTensor& x, Index group,
                                 const Statistics& exact, const NumberFormat& accumulator);

}  // namespace nnbench::norm
