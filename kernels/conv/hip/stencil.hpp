#pragma once

#include <array>
#include <expected>
#include <string>

#include "kernels/conv/hip/job.hpp"

namespace nnbench::conv_hip {

/// A thread's outputs in depthwise.hip and in gradients/wgrad_depthwise.hip.
struct Stencil {
    Index lanes = 1;  ///< Neighbouring channels.
    std::array<Index, 3> tile{1, 1, 1};

    /// The largest that fits in registers.
    static std::expected<Stencil, std::string> of(const ConvShape& shape, bool prefers_small_planes);

    /// Of all samples.
    [[nodiscard]] Index tiles(const ConvShape& shape) const;
    [[nodiscard]] Macros macros() const;
    [[nodiscard]] std::string note() const;
};

}  // namespace nnbench::conv_hip
