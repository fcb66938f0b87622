#include "references/conv/bounds.hpp"

#include <algorithm>

#include "references/conv/filter_bound.hpp"

namespace nnbench {
HostArray<float> conv_bounds(const ConvShape& shape, const ConvCoverage& coverage, const ConvInputs& inputs,
                             std::span<const double> values, std::span<const float> window_norms,
                             const Promise& promise, DType y_dtype) {
    const ConvFormats formats(promise, inputs, y_dtype);
    const auto filters = filter_magnitudes(shape, *inputs.w, formats.w.format.smallest_normal);
    const auto images = image_magnitudes(shape, *inputs.x, formats.x.format.smallest_normal);

    HostArray<float> bounds(values.size());
    constexpr Index block = 128;
    parallel_for(
        coverage.size(), round_up(ceil_div(element_grain, shape.k), block), [&](Index begin, Index end) {
            for (Index first = begin; first < end; first += block) {
                const auto pixels = coverage.pixels({first, std::min(first + block, end)});
                for (Index filter = 0; filter < shape.k; ++filter) {
                    const Index group = filter / shape.filters_per_group();
                    const FilterBound bound(shape, inputs, promise, formats, filters[filter],
                                            shape.bias ? (*inputs.bias)[filter] : 0);
                    for (Index ordinal = first; const auto& pixel : pixels) {
                        const Index slot = pixel.slot + filter * pixel.channel_step;
                        bounds[slot] = bound(values[slot], window_norms[ordinal++ * shape.groups + group],
                                             images[pixel.sample * shape.groups + group]);
                    }
                }
            }
        });
    return bounds;
}

}  // namespace nnbench
