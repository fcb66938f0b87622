#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "harness/core/tensor.hpp"
#include "references/conv/coverage.hpp"
#include "references/conv/indexing.hpp"

namespace nnbench {

/// Gathers parts of the im2col matrix for a tile of pixels.
class Patches {
public:
    Patches(const ConvShape& shape, std::span<const ConvCoverage::Pixel> pixels, const HostTensor& x);

    /// One channel of a tap, for every pixel.
    void gather(Index channel, Index tap, double* column);
    /// With channels last: some channels of a tap, in a row for each pixel. The rows start `pitch` apart.
    void gather_rows(IndexRange channels, Index tap, double* rows, Index pitch);
    /// The same from integers that stand for x.
    void gather_rows(std::span<const std::int16_t> x, IndexRange channels, Index tap, std::int16_t* rows,
                     Index pitch);

private:
    /// Neighbours along the width, and the input under the first one's first tap, which may be outside x.
    struct Line {
        Index sample;
        ConvPoint corner;
        IndexRange pixels;
    };

    /// The pixels of a line that read inside x at a tap, and where the first finds channel 0.
    struct Run {
        IndexRange pixels;
        Index offset;
    };

    struct TapRuns {
        Index tap = -1;
        std::vector<Run> runs;
    };

    std::span<const Run> runs(Index tap);
    /// `load(first, row)` fills a row from that element of x on.
    template <typename Element>
    void gather_rows_by(const auto& load, IndexRange channels, Index tap, Element* rows, Index pitch);

    const ConvShape& shape_;
    ConvIndexing indexing_;
    const HostTensor& x_;
    Index step_;  ///< In x, between the pixels of a run.
    std::vector<Line> lines_;
    /// All channels share a tap's runs.
    std::vector<TapRuns> cache_;
    HostTensor column_;
};

}  // namespace nnbench
