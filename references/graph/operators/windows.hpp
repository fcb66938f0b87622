#pragma once

#include "references/graph/lowering.hpp"

namespace nnbench::graph {

/// Along one axis, window i has the places i·stride − pad + tap·dilation.
struct Window {
    Index axis = 0;
    Index size = 1;  ///< Of the axis that the windows lie in.
    Index count = 1;
    Index taps = 1;
    Index stride = 1;
    Index dilation = 1;
    Index pad = 0;
    Index pad_after = 0;

    [[nodiscard]] Index place(Index window, Index tap) const {
        return window * stride - pad + tap * dilation;
    }
    /// The taps of a window whose places lie in [begin, end).
    [[nodiscard]] IndexRange taps_within(Index window, Index begin, Index end) const;
};

/// From the attributes of a convolution or a pool. `windowed` and `counted` have a batch and a channel axis
/// first. A transposed convolution has a window in its output for each place in its input.
std::vector<Window> windows_of(const Lowering& lowering, const Shape& windowed, const Shape& counted,
                               const Shape& kernel);

}  // namespace nnbench::graph
