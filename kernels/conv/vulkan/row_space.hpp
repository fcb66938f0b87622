#pragma once

#include <optional>

#include "references/conv/shape.hpp"

namespace nnbench::conv::vulkan {

/// Numbers the rows of an implicit GEMM as (sample, depth, strip, height, width in the strip).
///
/// Plainly, there is one strip and one row for each output. With a halo, the pitches also count the inputs
/// that only later taps read. A tap of those axes is then a fixed number of rows further on, so a tile's
/// inputs are gathered once for all such taps. The extra rows are multiplied, and never stored.
struct RowSpace {
    Index pitch_height = 0;
    Index pitch_width = 0;
    Index strips = 1;
    Index strip_width = 0;
    Index rows = 0;

    /// The taps of each axis that the halo serves: 1 or all.
    Index halo_height = 1;
    Index halo_width = 1;
    /// Rows past a tile that its last tap reads.
    Index halo_rows = 0;

    static RowSpace plain(const ConvShape& shape);
    /// The halo over the most taps that needs at most `max_halo_rows`, and wastes few rows.
    static std::optional<RowSpace> with_halo(const ConvShape& shape, Index max_halo_rows);

    [[nodiscard]] Index halo_taps() const { return halo_height * halo_width; }
};

}  // namespace nnbench::conv::vulkan
