#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "references/conv/coverage.hpp"
#include "references/conv/indexing.hpp"

namespace nnbench {

/// Gathers columns of the im2col matrix for a tile of pixels.
class Patches {
public:
    Patches(const ConvShape& shape, std::span<const ConvCoverage::Pixel> pixels, const HostTensor& x)
        : shape_(shape),
          indexing_(ConvIndexing::of_x(shape)),
          x_(x),
          pixels_(pixels),
          cached_taps_(std::min(shape.taps(), max_cached_taps), -1),
          offsets_(cached_taps_.size() * pixels.size()) {
        for (const auto& pixel : pixels) points_.push_back(point_at(shape, &ConvAxis::out, pixel.position));
    }

    /// In f32, which holds every dtype and is one instruction away from f16.
    void gather(Index channel, Index tap, float* column) {
        const Index start = indexing_.index(0, channel, 0);
        for (const Index offset : offsets(tap))
            *column++ = offset == padding ? 0 : static_cast<float>(x_[start + offset]);
    }

private:
    static constexpr Index max_cached_taps = 512;
    static constexpr Index padding = -1;

    /// Where in x each pixel finds channel 0 of a tap. All channels share these.
    std::span<const Index> offsets(Index tap) {
        const Index entry = tap % std::ssize(cached_taps_);
        const auto row = std::span(offsets_).subspan(entry * pixels_.size(), pixels_.size());
        if (cached_taps_[entry] == tap) return row;
        cached_taps_[entry] = tap;
        const ConvPoint tap_point = point_at(shape_, &ConvAxis::filter, tap);
        for (std::size_t pixel = 0; pixel < row.size(); ++pixel) {
            ConvPoint input{};
            bool is_inside = true;
            for (int number = 0; number < 3; ++number) {
                const ConvAxis& axis = shape_.axes[number];
                input[number] =
                    points_[pixel][number] * axis.stride - axis.pad + tap_point[number] * axis.dilation;
                is_inside = is_inside && input[number] >= 0 && input[number] < axis.in;
            }
            row[pixel] = is_inside ? indexing_.index(pixels_[pixel].sample, 0,
                                                     position_of(shape_, &ConvAxis::in, input))
                                   : padding;
        }
        return row;
    }

    const ConvShape& shape_;
    ConvIndexing indexing_;
    const HostTensor& x_;
    std::span<const ConvCoverage::Pixel> pixels_;
    std::vector<ConvPoint> points_;
    std::vector<Index> cached_taps_;
    HostArray<Index> offsets_;
};

}  // namespace nnbench
