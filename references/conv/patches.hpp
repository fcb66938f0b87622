#pragma once

#include <algorithm>
#include <array>
#include <cstring>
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
          cached_taps_(std::min(shape.taps(), max_cached_taps), -1),
          offsets_(cached_taps_.size() * pixels.size()),
          column_({.dtype = x.spec().dtype, .shape = {std::ssize(pixels)}}) {
        for (const auto& pixel : pixels) {
            ConvPoint corner = point_at(shape, &ConvAxis::out, pixel.position);
            for (int number = 0; number < 3; ++number)
                corner[number] = corner[number] * shape.axes[number].stride - shape.axes[number].pad;
            windows_.push_back(
                {corner, indexing_.index(pixel.sample, 0, position_of(shape, &ConvAxis::in, corner))});
        }
    }

    void gather(Index channel, Index tap, double* column) {
        // Elements are widened far sooner together than one at a time.
        with_element_type(x_.spec().dtype, [&]<typename Element> {
            constexpr Index size = sizeof(Element);
            static constexpr std::array<std::byte, size> zero{};
            const std::byte* const start = &x_.bytes()[indexing_.index(0, channel, 0) * size];
            std::byte* to = column_.bytes().data();
            for (const Index offset : offsets(tap)) {
                std::memcpy(to, offset == padding ? zero.data() : start + offset * size, size);
                to += size;
            }
        });
        column_.load(0, {column, windows_.size()});
    }

private:
    static constexpr Index max_cached_taps = 512;
    static constexpr Index padding = -1;

    /// Where a pixel's first tap falls, which may be outside x.
    struct Window {
        ConvPoint corner;
        Index offset;
    };

    /// Where in x each pixel finds channel 0 of a tap. All channels share these.
    std::span<const Index> offsets(Index tap) {
        const Index entry = tap % std::ssize(cached_taps_);
        const auto row = std::span(offsets_).subspan(entry * windows_.size(), windows_.size());
        if (cached_taps_[entry] == tap) return row;
        cached_taps_[entry] = tap;
        ConvPoint reach = point_at(shape_, &ConvAxis::filter, tap);
        for (int number = 0; number < 3; ++number) reach[number] *= shape_.axes[number].dilation;
        const Index distance = indexing_.index(0, 0, position_of(shape_, &ConvAxis::in, reach));
        std::ranges::transform(windows_, row.begin(), [&](const Window& window) {
            const auto is_inside = [&](int number) {
                const Index input = window.corner[number] + reach[number];
                return input >= 0 && input < shape_.axes[number].in;
            };
            return is_inside(0) && is_inside(1) && is_inside(2) ? window.offset + distance : padding;
        });
        return row;
    }

    const ConvShape& shape_;
    ConvIndexing indexing_;
    const HostTensor& x_;
    std::vector<Window> windows_;
    std::vector<Index> cached_taps_;
    HostArray<Index> offsets_;
    HostTensor column_;
};

}  // namespace nnbench
