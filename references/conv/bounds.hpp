#pragma once

#include <span>

#include "references/conv/coverage.hpp"

namespace nnbench {

struct ConvInputs {
    const HostTensor* x = nullptr;
    const HostTensor* w = nullptr;
    const HostTensor* bias = nullptr;  ///< Null if the case has none.
};

/// The largest error allowed in each of `values`, which with `window_norms` are the covered ConvSums.
/// docs/convolution.md derives it.
HostArray<float> conv_bounds(const ConvShape& shape, const ConvCoverage& coverage, const ConvInputs& inputs,
                             std::span<const double> values, std::span<const float> window_norms,
                             const Promise& promise, DType y_dtype);

}  // namespace nnbench
