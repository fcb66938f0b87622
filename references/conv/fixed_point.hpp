#pragma once

#include <cstdint>
#include <optional>

#include "harness/core/tensor.hpp"
#include "references/conv/indexing.hpp"

namespace nnbench {

/// A tensor of a convolution as 16-bit multiples of a power of two, with its channels last.
struct FixedPointTensor {
    /// None unless that is exact, as it is for 16-bit floats within a few binades.
    static std::optional<FixedPointTensor> of(const HostTensor& tensor, const ConvIndexing& indexing);

    double unit = 1;
    /// No multiple has a larger magnitude. At least 1.
    Index largest = 1;
    HostArray<std::int16_t> multiples;
};

}  // namespace nnbench
