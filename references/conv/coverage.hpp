#pragma once

#include <vector>

#include "harness/core/random.hpp"
#include "harness/core/reference.hpp"
#include "references/conv/shape.hpp"

namespace nnbench {

/// The output pixels that a reference computes, each with all its channels. Pixels are numbered across
/// samples, and a pixel's ordinal is its rank among the covered ones.
class ConvCoverage {
public:
    struct Pixel {
        Index sample = 0;
        Index position = 0;
        /// Channel k is at `slot + k * channel_step` in `Expected::values`.
        Index slot = 0;
        Index channel_step = 0;
    };

    /// `ranges` are ascending and disjoint.
    ConvCoverage(const ConvShape& shape, std::vector<IndexRange> ranges);

    [[nodiscard]] Index size() const { return ordinals_.back(); }
    [[nodiscard]] std::vector<Pixel> pixels(IndexRange ordinals) const;
    /// The covered elements of y.
    [[nodiscard]] std::vector<IndexRange> elements() const;

private:
    [[nodiscard]] Index covered_before(Index pixel) const;

    ConvShape shape_;
    std::vector<IndexRange> ranges_;
    std::vector<Index> ordinals_;  ///< Of each range's first pixel, and then the total.
};

/// Pixels for a case too large to compute in full: the borders, both ends, the places where x, y or the
/// im2col matrix cross a multiple of 2^31 bytes, and random runs.
std::vector<IndexRange> sample_conv_pixels(const ConvShape& shape, DType dtype, Noise noise);

}  // namespace nnbench
