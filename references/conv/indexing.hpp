#pragma once

#include <array>

#include "references/conv/shape.hpp"

namespace nnbench {

/// Each tensor of a convolution is [item, channel, position] or [item, position, channel]. An item is a
/// sample of x or y, or a filter of w; a position is a pixel or a tap, numbered with the width fastest.
struct ConvIndexing {
    struct Place {
        Index item = 0;
        Index channel = 0;
        Index position = 0;
    };

    Layout layout = Layout::last;
    Index channels = 1;
    Index positions = 1;

    static ConvIndexing of_x(const ConvShape& shape) { return {shape.layout, shape.c, shape.in_positions()}; }
    static ConvIndexing of_y(const ConvShape& shape) {
        return {shape.layout, shape.k, shape.out_positions()};
    }
    static ConvIndexing of_w(const ConvShape& shape) {
        return {shape.layout, shape.channels_per_group(), shape.taps()};
    }

    [[nodiscard]] Index index(Index item, Index channel, Index position) const {
        return layout == Layout::first ? (item * channels + channel) * positions + position
                                       : (item * positions + position) * channels + channel;
    }

    [[nodiscard]] Place place(Index index) const {
        const Index item = index / (channels * positions);
        const Index rest = index % (channels * positions);
        return layout == Layout::first ? Place{item, rest / positions, rest % positions}
                                       : Place{item, rest % channels, rest / channels};
    }
};

/// Depth, height, width.
using ConvPoint = std::array<Index, 3>;

/// `extent` says what is numbered: &ConvAxis::in, out or filter.
inline ConvPoint point_at(const ConvShape& shape, Index ConvAxis::* extent, Index position) {
    const Index height = shape.axes[1].*extent;
    const Index width = shape.axes[2].*extent;
    return {position / width / height, position / width % height, position % width};
}

inline Index position_of(const ConvShape& shape, Index ConvAxis::* extent, const ConvPoint& point) {
    return (point[0] * shape.axes[1].*extent + point[1]) * shape.axes[2].*extent + point[2];
}

}  // namespace nnbench
