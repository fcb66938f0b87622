#pragma once

#include <array>

#include "harness/core/case.hpp"

namespace nnbench {

/// One spatial axis. Output o reads the inputs o * stride - pad + tap * dilation.
struct ConvAxis {
    Index in = 1;
    Index out = 1;
    Index filter = 1;
    Index stride = 1;
    Index dilation = 1;
    Index pad = 0;  ///< Before the first input.
    Index pad_end = 0;

    bool operator==(const ConvAxis&) const = default;
};

/// The sizes of a conv2d or conv3d case.
struct ConvShape {
    Index n = 1;
    Index c = 1;  ///< Input channels of all groups.
    Index k = 1;  ///< Output channels of all groups.
    Index groups = 1;
    bool bias = false;
    Layout layout = Layout::last;
    std::array<ConvAxis, 3> axes;  ///< Depth, height, width. conv2d has a unit depth axis.

    static ConvShape of(const Case& problem);

    /// Of one sample.
    [[nodiscard]] Index in_positions() const { return axes[0].in * axes[1].in * axes[2].in; }
    [[nodiscard]] Index out_positions() const { return axes[0].out * axes[1].out * axes[2].out; }
    [[nodiscard]] Index taps() const { return axes[0].filter * axes[1].filter * axes[2].filter; }
    [[nodiscard]] Index channels_per_group() const { return c / groups; }
    [[nodiscard]] Index filters_per_group() const { return k / groups; }
    /// The number of products in one output.
    [[nodiscard]] Index reduction() const { return channels_per_group() * taps(); }

    /// Whether Winograd applies to height and width: 3x3 with stride and dilation 1, whatever the depth axis.
    [[nodiscard]] bool suits_winograd() const;
};

}  // namespace nnbench
