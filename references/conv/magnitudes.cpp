#include "references/conv/magnitudes.hpp"

#include <algorithm>
#include <cmath>
#include <mutex>

#include "references/conv/indexing.hpp"

namespace nnbench {
namespace {

constexpr Index block_positions = 128;

FilterMagnitudes measure_filter(const ConvShape& shape, const HostTensor& w, Index filter,
                                double smallest_normal) {
    const ConvIndexing indexing = ConvIndexing::of_w(shape);
    const Index plane_taps = shape.axes[1].filter * shape.axes[2].filter;
    FilterMagnitudes found;
    for (Index channel = 0; channel < indexing.channels; ++channel) {
        for (Index first = 0; first < indexing.positions; first += plane_taps) {
            double squares = 0;
            for (Index tap = first; tap < first + plane_taps; ++tap) {
                const double value = std::abs(w[indexing.index(filter, channel, tap)]);
                found.terms += value > 0 ? 1 : 0;
                found.sum += value;
                squares += value * value;
                if (value < smallest_normal) found.subnormal_norm += value * value;
            }
            found.norm += squares;
            found.plane_norm = std::max(found.plane_norm, squares);
        }
    }
    for (double* squares : {&found.norm, &found.plane_norm, &found.subnormal_norm})
        *squares = std::sqrt(*squares);
    return found;
}

ImageMagnitudes measure_block(const ConvShape& shape, const HostTensor& x, Index image, Index first_position,
                              double smallest_normal) {
    const ConvIndexing indexing = ConvIndexing::of_x(shape);
    const Index count = std::min(block_positions, indexing.positions - first_position);
    const Index step = indexing.index(0, 0, 1);
    std::array<double, block_positions> squares{};
    double largest = 0;
    bool has_subnormals = false;
    const Index first_channel = image % shape.groups * shape.channels_per_group();
    for (Index channel = 0; channel < shape.channels_per_group(); ++channel) {
        const Index start = indexing.index(image / shape.groups, first_channel + channel, first_position);
        for (Index position = 0; position < count; ++position) {
            const double value = std::abs(static_cast<float>(x[start + position * step]));
            squares[position] += value * value;
            largest = std::max(largest, value);
            has_subnormals |= value < smallest_normal && value > 0;
        }
    }
    const double pixel_norm = std::sqrt(std::ranges::max(std::span(squares).first(count)));
    return {static_cast<float>(largest), static_cast<float>(pixel_norm), has_subnormals};
}

void merge(ImageMagnitudes& whole, const ImageMagnitudes& part) {
    whole.largest = std::max(whole.largest, part.largest);
    whole.pixel_norm = std::max(whole.pixel_norm, part.pixel_norm);
    whole.has_subnormals |= part.has_subnormals;
}

}  // namespace

std::vector<FilterMagnitudes> filter_magnitudes(const ConvShape& shape, const HostTensor& w,
                                                double smallest_normal) {
    std::vector<FilterMagnitudes> filters(shape.k);
    parallel_for(shape.k, ceil_div(element_grain, shape.reduction()), [&](Index begin, Index end) {
        for (Index filter = begin; filter < end; ++filter)
            filters[filter] = measure_filter(shape, w, filter, smallest_normal);
    });
    return filters;
}

std::vector<ImageMagnitudes> image_magnitudes(const ConvShape& shape, const HostTensor& x,
                                              double smallest_normal) {
    std::vector<ImageMagnitudes> images(shape.n * shape.groups);
    const Index blocks = ceil_div(shape.in_positions(), block_positions);
    std::mutex merging;
    const Index grain = ceil_div(element_grain, block_positions * shape.channels_per_group());
    parallel_for(std::ssize(images) * blocks, grain, [&](Index begin, Index end) {
        const Index first_image = begin / blocks;
        std::vector<ImageMagnitudes> parts((end - 1) / blocks - first_image + 1);
        for (Index block = begin; block < end; ++block) {
            merge(parts[block / blocks - first_image],
                  measure_block(shape, x, block / blocks, block % blocks * block_positions, smallest_normal));
        }
        const std::scoped_lock lock(merging);
        for (Index part = 0; part < std::ssize(parts); ++part) merge(images[first_image + part], parts[part]);
    });
    return images;
}

}  // namespace nnbench
