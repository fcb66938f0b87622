#include "references/conv/coverage.hpp"

#include <algorithm>

#include "references/conv/indexing.hpp"
#include "references/sampling.hpp"

namespace nnbench {
namespace {

/// Lines along each axis, through the first, middle and last points of the other two. In 2D these are
/// all four borders, and in 3D every edge and a cross on every face. A long line keeps its ends.
void add_borders(const ConvShape& shape, Index sample, Index line_points, std::vector<IndexRange>& ranges) {
    constexpr Index whole_end = 8;
    for (int along = 0; along < 3; ++along) {
        const Index length = shape.axes[along].out;
        const Index step = ceil_div(length, line_points);
        for (int line = 0; line < 9; ++line) {
            ConvPoint point{};
            point[(along + 1) % 3] = (shape.axes[(along + 1) % 3].out - 1) * (line / 3) / 2;
            point[(along + 2) % 3] = (shape.axes[(along + 2) % 3].out - 1) * (line % 3) / 2;
            for (Index& at = point[along]; at < length;) {
                const Index pixel =
                    sample * shape.out_positions() + position_of(shape, &ConvAxis::out, point);
                ranges.push_back({pixel, pixel + 1});
                at = at < whole_end ? at + 1 : std::max(at + 1, std::min(at + step, length - whole_end));
            }
        }
    }
}

/// The output pixel whose window is centred nearest to an element of x.
Index pixel_over(const ConvShape& shape, Index x_index) {
    const auto place = ConvIndexing::of_x(shape).place(x_index);
    ConvPoint point = point_at(shape, &ConvAxis::in, place.position);
    for (int number = 0; number < 3; ++number) {
        const ConvAxis& axis = shape.axes[number];
        const Index centre = (axis.filter - 1) / 2 * axis.dilation;
        point[number] = std::clamp<Index>((point[number] + axis.pad - centre) / axis.stride, 0, axis.out - 1);
    }
    return place.item * shape.out_positions() + position_of(shape, &ConvAxis::out, point);
}

}  // namespace

ConvCoverage::ConvCoverage(const ConvShape& shape, std::vector<IndexRange> ranges)
    : shape_(shape), ranges_(std::move(ranges)), ordinals_{0} {
    for (const IndexRange& range : ranges_) ordinals_.push_back(ordinals_.back() + range.size());
}

Index ConvCoverage::covered_before(Index pixel) const {
    const auto range = std::ranges::upper_bound(ranges_, pixel, {}, &IndexRange::end);
    if (range == ranges_.end()) return size();
    return ordinals_[range - ranges_.begin()] + std::max<Index>(pixel - range->begin, 0);
}

std::vector<ConvCoverage::Pixel> ConvCoverage::pixels(IndexRange ordinals) const {
    const Index positions = shape_.out_positions();
    std::vector<Pixel> found;
    found.reserve(ordinals.size());
    auto range = std::ranges::upper_bound(ordinals_, ordinals.begin) - ordinals_.begin() - 1;
    IndexRange in_sample;
    for (Index ordinal = ordinals.begin; ordinal < ordinals.end; ++ordinal) {
        if (ordinal == ordinals_[range + 1]) ++range;
        const Index pixel = ranges_[range].begin + ordinal - ordinals_[range];
        const Index sample = pixel / positions;
        if (ordinal >= in_sample.end)
            in_sample = {covered_before(sample * positions), covered_before((sample + 1) * positions)};
        // A sample's values are laid out like y, with its covered pixels as the only positions.
        const ConvIndexing values{shape_.layout, shape_.k, in_sample.size()};
        found.push_back({.sample = sample,
                         .position = pixel % positions,
                         .slot = in_sample.begin * shape_.k + values.index(0, 0, ordinal - in_sample.begin),
                         .channel_step = values.index(0, 1, 0)});
    }
    return found;
}

std::vector<IndexRange> ConvCoverage::elements() const {
    const ConvIndexing y = ConvIndexing::of_y(shape_);
    std::vector<IndexRange> found;
    for (IndexRange rest : ranges_) {
        while (rest.size() > 0) {
            const Index position = rest.begin % y.positions;
            const bool is_contiguous =
                y.layout == Layout::last || (position == 0 && rest.size() >= y.positions);
            Index count = y.layout == Layout::last ? rest.size() : rest.size() / y.positions * y.positions;
            if (is_contiguous) {
                found.push_back({rest.begin * y.channels, (rest.begin + count) * y.channels});
            } else {
                count = std::min(rest.size(), y.positions - position);
                for (Index channel = 0; channel < y.channels; ++channel) {
                    const Index first = y.index(rest.begin / y.positions, channel, position);
                    found.push_back({first, first + count});
                }
            }
            rest.begin += count;
        }
    }
    return merge_ranges(std::move(found));
}

std::vector<IndexRange> sample_conv_pixels(const ConvShape& shape, DType dtype, Noise noise) {
    const Index count = shape.n * shape.out_positions();
    // About 2^23 values, or 2^35 products, for the random runs, and at most as many for the borders.
    const Index budget = std::min(Index{1} << 23, (Index{1} << 35) / shape.reduction()) / shape.k;
    const Index run = std::clamp<Index>(budget / 256, 1, 512);
    std::vector<IndexRange> ranges = sample_units(count, {shape.reduction() * size_of(dtype)}, run, noise);

    const auto add_around = [&](Index pixel) {
        ranges.push_back({std::max<Index>(pixel - run, 0), std::min(pixel + run, count)});
    };
    const Index boundary = (Index{1} << 31) / size_of(dtype);
    for (Index index = boundary; index < shape.n * shape.c * shape.in_positions(); index += boundary)
        add_around(pixel_over(shape, index));
    for (Index index = boundary; index < count * shape.k; index += boundary) {
        const auto place = ConvIndexing::of_y(shape).place(index);
        add_around(place.item * shape.out_positions() + place.position);
    }
    for (const Index sample : {Index{0}, shape.n - 1})
        add_borders(shape, sample, std::clamp<Index>(budget / 16, 1, 8192), ranges);
    return merge_ranges(std::move(ranges));
}

}  // namespace nnbench
