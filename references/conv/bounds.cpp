#include "references/conv/bounds.hpp"

#include <algorithm>

#include <Eigen/Core>

#include "references/conv/filter_bound.hpp"

namespace nnbench {
namespace {

/// Pixels of one sample whose bounds are worked out together.
constexpr Index block_pixels = 32;
using PixelValues = Eigen::Array<double, block_pixels, 1>;

}  // namespace

HostArray<float> conv_bounds(const ConvShape& shape, const ConvCoverage& coverage, const ConvInputs& inputs,
                             std::span<const double> values, std::span<const float> window_norms,
                             const Promise& promise, DType y_dtype) {
    const ConvFormats formats(promise, inputs, y_dtype);
    const auto filters = filter_magnitudes(shape, *inputs.w, formats.w.format.smallest_normal);
    const auto images = image_magnitudes(shape, *inputs.x, formats.x.format.smallest_normal);

    std::vector<FilterBound> filter_bounds;
    filter_bounds.reserve(shape.k);
    for (Index filter = 0; filter < shape.k; ++filter) {
        filter_bounds.emplace_back(shape, inputs, promise, formats, filters[filter],
                                   shape.bias ? (*inputs.bias)[filter] : 0);
    }

    HostArray<float> bounds(values.size());
    const auto bound_block = [&](std::span<const ConvCoverage::Pixel> block, Index first_ordinal) {
        PixelValues own_values = PixelValues::Zero();
        PixelValues norms = PixelValues::Zero();
        for (Index group = 0, filter = 0; group < shape.groups; ++group) {
            for (Index row = 0; row < std::ssize(block); ++row)
                norms[row] = window_norms[(first_ordinal + row) * shape.groups + group];
            for (; filter < (group + 1) * shape.filters_per_group(); ++filter) {
                const auto slot = [&](Index row) {
                    return block[row].slot + filter * block[row].channel_step;
                };
                for (Index row = 0; row < std::ssize(block); ++row) own_values[row] = values[slot(row)];
                const PixelValues found = filter_bounds[filter](
                    own_values, norms, images[block.front().sample * shape.groups + group]);
                for (Index row = 0; row < std::ssize(block); ++row)
                    bounds[slot(row)] = static_cast<float>(found[row]);
            }
        }
    };
    parallel_for(coverage.size(), round_up(ceil_div(element_grain, shape.k), block_pixels),
                 [&](Index begin, Index end) {
                     const auto pixels = coverage.pixels({begin, end});
                     for (auto first = pixels.begin(); first != pixels.end();) {
                         const auto last = std::ranges::upper_bound(
                             first, first + std::min(block_pixels, pixels.end() - first), first->sample, {},
                             &ConvCoverage::Pixel::sample);
                         bound_block({first, last}, begin + (first - pixels.begin()));
                         first = last;
                     }
                 });
    return bounds;
}

}  // namespace nnbench
