#include "references/conv/bounds.hpp"

#include <algorithm>

#include <Eigen/Core>

#include "references/conv/filter_bound.hpp"

namespace nnbench {
namespace {

/// Pixels of one sample whose bounds are worked out together.
constexpr Index block_pixels = 32;
using PixelValues = Eigen::Array<double, block_pixels, 1>;

template <typename Value>
void copy_with_steps(const double* from, Index from_step, Value* to, Index to_step, Index count) {
    if (from_step == 1 && to_step == 1) {
        std::copy_n(from, count, to);
        return;
    }
    for (Index at = 0; at < count; ++at) to[at * to_step] = static_cast<Value>(from[at * from_step]);
}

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
    const Index pixel_step = shape.layout == Layout::last ? shape.k : 1;
    const auto bound_block = [&](std::span<const ConvCoverage::Pixel> block, Index first_ordinal) {
        PixelValues own_values = PixelValues::Zero();
        PixelValues norms = PixelValues::Zero();
        for (Index group = 0, filter = 0; group < shape.groups; ++group) {
            for (Index row = 0; row < std::ssize(block); ++row)
                norms[row] = window_norms[(first_ordinal + row) * shape.groups + group];
            for (; filter < (group + 1) * shape.filters_per_group(); ++filter) {
                const Index slot = block.front().slot + filter * block.front().channel_step;
                copy_with_steps(&values[slot], pixel_step, own_values.data(), 1, std::ssize(block));
                const PixelValues found = filter_bounds[filter](
                    own_values, norms, images[block.front().sample * shape.groups + group]);
                copy_with_steps(found.data(), 1, &bounds[slot], pixel_step, std::ssize(block));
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
