#pragma once

#include <array>
#include <map>
#include <optional>

#include "references/conv/shape.hpp"

namespace nnbench {

/// With a stride, an element of dx meets only the taps of one phase: on each axis, every few taps from some
/// first one. So dgrad has the sums of a forward convolution of dy with stride 1, that has a filter for each
/// channel of dx and each phase. Its test data and its error bounds are those of that convolution.
class DgradPhases {
public:
    explicit DgradPhases(const ConvShape& shape);

    [[nodiscard]] Index count() const { return forward_.k / shape_.c; }
    /// Filter `channel * count() + phase` serves that channel of dx. It has about as many outputs as dx has
    /// elements, but its padding and the order of its taps are not those that would give dx.
    [[nodiscard]] const ConvShape& forward() const { return forward_; }

    /// Of a position in a sample of dx. Nothing if no tap lands there.
    [[nodiscard]] std::optional<Index> phase_at(Index position) const;
    /// Where an element of w lies among the weights of `forward()`. The rest of those stand for zeros.
    [[nodiscard]] Index forward_index(Index w_index) const;

private:
    ConvShape shape_;
    ConvShape forward_;
    /// On each axis, the phase of each remainder of a padded coordinate by the stride.
    std::array<std::map<Index, Index>, 3> phases_;
};

}  // namespace nnbench
