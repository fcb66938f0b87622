#pragma once

#include <span>

#include "references/conv/direct.hpp"

namespace nnbench {

/// dgrad's shape with dx in the place of y, which is how a ConvCoverage of dx takes it.
ConvShape with_dx_as_output(const ConvShape& shape);

/// The filters in f64, at [group][tap][channel of the group][filter of the group].
HostArray<double> weights_by_tap(const ConvShape& shape, const HostTensor& w);

/// The covered pixels of dx in f64: each pixel of dy is multiplied by the filters, and the products are added
/// where their taps lie. `bias` has a value for each channel. A window is the part of dy that reaches a
/// pixel.
ConvSums col2im_convolution(const ConvShape& shape, const ConvCoverage& coverage, const HostTensor& dy,
                            std::span<const double> weights, std::span<const double> bias);

}  // namespace nnbench
