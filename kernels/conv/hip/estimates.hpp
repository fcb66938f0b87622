#pragma once

#include <algorithm>
#include <initializer_list>

#include "references/conv/shape.hpp"

// What the models of the tensor-core kernels' time share.
namespace nnbench::conv_hip {

inline double real(Index count) {
    return static_cast<double>(count);
}

/// Of limits that work side by side, and never overlap perfectly.
inline double slowest(std::initializer_list<double> limits, double loss) {
    double sum = 0;
    for (const double limit : limits) sum += limit;
    return std::max(limits) + loss * (sum - std::max(limits));
}

/// Roughly, the share of im2col rows that lie in the padding.
inline double padded_share(const ConvShape& shape) {
    double inside = 1;
    for (const ConvAxis& axis : shape.axes)
        inside *=
            std::max(0.3, 1 - real(axis.pad + axis.pad_end) / real(axis.stride * axis.filter * axis.out));
    return 1 - inside;
}

}  // namespace nnbench::conv_hip
