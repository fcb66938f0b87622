#include <algorithm>
#include <memory>
#include <numeric>

#include "references/conv/filter_bound.hpp"
#include "references/conv/gradients/col2im.hpp"
#include "references/conv/gradients/phases.hpp"
#include "references/conv/gradients/reference.hpp"
#include "references/conv/indexing.hpp"
#include "references/projection.hpp"

namespace nnbench {
namespace {

/// What the references of one trial's pixels are computed from.
struct DgradOperands {
    ConvShape shape;
    const HostTensor* dy = nullptr;
    HostArray<double> weights;  ///< As `weights_by_tap` has them.
    std::vector<double> bias;

    [[nodiscard]] double element(Index index) const {
        const auto [sample, channel, position] = ConvIndexing::of_x(shape).place(index);
        const Index pixel = sample * shape.in_positions() + position;
        const ConvCoverage coverage(with_dx_as_output(shape), {{pixel, pixel + 1}});
        return col2im_convolution(shape, coverage, *dy, weights, bias).values[channel];
    }

    /// A weighted sum of the channels of dx is the dx of one channel, whose weights are that sum of theirs.
    [[nodiscard]] std::vector<double> project(std::span<const double> factors) const {
        ConvShape narrow = shape;
        narrow.c = narrow.groups = 1;
        const Index filters = shape.filters_per_group();
        const Index channels = shape.channels_per_group();
        std::vector<double> summed(shape.taps() * shape.k);
        for (Index column = 0; column < shape.groups * shape.reduction(); ++column) {
            const Index group = column / shape.reduction();
            double* sums = &summed[column / channels % shape.taps() * shape.k + group * filters];
            for (Index filter = 0; filter < filters; ++filter)
                sums[filter] +=
                    factors[group * channels + column % channels] * weights[column * filters + filter];
        }
        const std::array offset{std::transform_reduce(factors.begin(), factors.end(), bias.begin(), 0.0)};
        const ConvCoverage coverage(with_dx_as_output(narrow), {{0, shape.n * shape.in_positions()}});
        const ConvSums sums = col2im_convolution(narrow, coverage, *dy, summed, offset);
        return {sums.values.begin(), sums.values.end()};
    }
};

struct DgradBounds {
    ConvShape shape;
    ConvCoverage coverage;
    ConvInputs inputs;  ///< dy is its x.
    DType dx_dtype{};
    HostArray<float> window_norms;

    [[nodiscard]] HostArray<float> operator()(const Promise& promise, std::span<const double> values) const {
        const DgradPhases phases(shape);
        const ConvShape& forward = phases.forward();
        const ConvFormats formats(promise, inputs, dx_dtype);
        const auto filters =
            filter_magnitudes(forward, phase_filters(phases), formats.w.format.smallest_normal);
        const auto images = image_magnitudes(forward, *inputs.x, formats.x.format.smallest_normal);
        // After each channel's phases comes a filter of zeros, for where no tap lands.
        std::vector<FilterBound> filter_bounds;
        for (Index channel = 0; channel < shape.c; ++channel) {
            for (Index phase = 0; phase <= phases.count(); ++phase) {
                filter_bounds.emplace_back(
                    forward, inputs, promise, formats,
                    phase < phases.count() ? filters[channel * phases.count() + phase] : FilterMagnitudes{},
                    shape.bias ? (*inputs.bias)[channel] : 0);
            }
        }

        HostArray<float> bounds(values.size());
        parallel_for(coverage.size(), ceil_div(element_grain, shape.c), [&](Index begin, Index end) {
            for (Index ordinal = begin; const auto& pixel : coverage.pixels({begin, end})) {
                const Index phase = phases.phase_at(pixel.position).value_or(phases.count());
                for (Index channel = 0; channel < shape.c; ++channel) {
                    const Index group = channel / shape.channels_per_group();
                    const Index slot = pixel.slot + channel * pixel.channel_step;
                    bounds[slot] = static_cast<float>(filter_bounds[channel * (phases.count() + 1) + phase](
                        values[slot], double{window_norms[ordinal * shape.groups + group]},
                        images[pixel.sample * shape.groups + group]));
                }
                ++ordinal;
            }
        });
        return bounds;
    }

private:
    [[nodiscard]] HostTensor phase_filters(const DgradPhases& phases) const {
        const HostTensor& w = *inputs.w;
        HostTensor filters(
            {.dtype = w.spec().dtype, .shape = {phases.forward().k, phases.forward().reduction()}});
        std::ranges::fill(filters.bytes(), std::byte{});
        parallel_for(w.elements(), element_grain, [&](Index begin, Index end) {
            for (Index index = begin; index < end; ++index)
                filters.set(phases.forward_index(index), w[index]);
        });
        return filters;
    }
};

}  // namespace

Reference dgrad_reference(const Case& problem, const Tensors& inputs, Noise noise) {
    const ConvShape shape = ConvShape::of(problem);
    const ConvShape swapped = with_dx_as_output(shape);
    const DType dx_dtype = problem.tensor("dx").dtype;
    // The map of inputs may move, but its elements stay where they are.
    const ConvInputs tensors{&inputs.at("dy"), &inputs.at("w"), shape.bias ? &inputs.at("bias") : nullptr};
    const auto operands = std::make_shared<DgradOperands>(
        DgradOperands{shape, tensors.x, weights_by_tap(shape, *tensors.w), std::vector<double>(shape.c)});
    if (shape.bias) tensors.bias->load(0, operands->bias);

    const ConvCoverage coverage(swapped, is_sampled(problem)
                                             ? sample_conv_pixels(swapped, dx_dtype, noise)
                                             : std::vector{IndexRange{0, shape.n * shape.in_positions()}});
    ConvSums sums = col2im_convolution(shape, coverage, *tensors.x, operands->weights, operands->bias);

    Reference reference;
    Expected& dx = reference.outputs.emplace_back(
        Expected{.tensor = "dx", .ranges = coverage.elements(), .values = std::move(sums.values)});
    if (is_sampled(problem)) {
        const Index inner = shape.layout == Layout::first ? shape.in_positions() : 1;
        dx.find_mismatches = projection_check(
            {shape.n * shape.in_positions() / inner, shape.c, inner}, noise.stream("projection"),
            [operands](std::span<const double> factors) { return operands->project(factors); },
            [operands](Index index) { return operands->element(index); });
    }
    reference.bounds = [bounds = std::make_shared<const DgradBounds>(
                            DgradBounds{shape, coverage, tensors, dx_dtype, std::move(sums.window_norms)})](
                           const Promise& promise, const std::vector<Expected>& outputs) {
        Bounds all;
        all.push_back((*bounds)(promise, outputs.front().values));
        return all;
    };
    return reference;
}

}  // namespace nnbench
