#pragma once

#include <functional>
#include <span>
#include <vector>

#include "references/conv/coverage.hpp"

namespace nnbench {

/// Writes one channel of dy at these pixels.
using ChannelReader =
    std::function<void(Index channel, std::span<const ConvCoverage::Pixel> pixels, double* values)>;

struct PixelSums {
    HostArray<double> values;  ///< A row of `columns` for each of `filters`, as in dw.
    /// The Euclidean norms of those columns of the im2col matrix, a row for each group of those filters.
    std::vector<double> column_norms;
};

/// A block of dw in f64: the transpose of dy times the im2col matrix of x, in small tiles.
PixelSums sum_over_pixels(const ConvShape& shape, const HostTensor& x, const ChannelReader& dy,
                          IndexRange filters, IndexRange columns);

}  // namespace nnbench
