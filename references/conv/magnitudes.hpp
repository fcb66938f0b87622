#pragma once

#include <vector>

#include "references/conv/shape.hpp"

namespace nnbench {

/// What the error bounds need to know of one filter. Norms are Euclidean.
struct FilterMagnitudes {
    Index terms = 0;  ///< Weights that are not zero.
    double sum = 0;   ///< Of absolute values.
    double norm = 0;
    double plane_norm = 0;      ///< The largest over the filter's height x width planes.
    double subnormal_norm = 0;  ///< Of the weights that a device may flush to zero.
};

/// The same for the channels of one group in one sample of x.
struct ImageMagnitudes {
    float largest = 0;
    float pixel_norm = 0;  ///< The largest over the pixels, across channels.
    bool has_subnormals = false;
};

/// Values below `smallest_normal` are subnormal.
std::vector<FilterMagnitudes> filter_magnitudes(const ConvShape& shape, const HostTensor& w,
                                                double smallest_normal);

/// At `sample * groups + group`.
std::vector<ImageMagnitudes> image_magnitudes(const ConvShape& shape, const HostTensor& x,
                                              double smallest_normal);

}  // namespace nnbench
