#pragma once

#include "references/conv/coverage.hpp"

namespace nnbench {

struct ConvSums {
    HostArray<double> values;  ///< As `Expected::values`.
    /// The Euclidean norm of the inputs that an output reads, at `ordinal * groups + group`.
    HostArray<float> window_norms;
};

/// The convolution in f64, as im2col matrix products on small tiles. A thread needs under 3 MB.
ConvSums direct_convolution(const ConvShape& shape, const ConvCoverage& coverage, const Tensors& inputs);

}  // namespace nnbench
