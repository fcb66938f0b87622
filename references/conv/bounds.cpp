#include "references/conv/bounds.hpp"

#include <algorithm>
#include <cmath>

#include "references/algorithms.hpp"
#include "references/conv/magnitudes.hpp"
#include "references/rounding.hpp"

namespace nnbench {
namespace {

/// How an algorithm that multiplies transformed operands amplifies their rounding errors.
struct Transform {
    /// The root sum of squares of the products behind the worst output of a tile, when x and w are
    /// independent values of size 1. For Winograd it is Σ (A·|G|·|B|)² over the rows of the 1D matrices.
    double gain = 0;
    /// The roundings that a product meets within the three transforms. They count as terms of its sum.
    Index roundings = 0;
};

constexpr Transform transform_of(Algorithm algorithm) {
    if (algorithm == algorithms::winograd_f2) return {.gain = 5, .roundings = 12};
    if (algorithm == algorithms::winograd_f4) return {.gain = 94.4, .roundings = 12};
    if (algorithm == algorithms::fft) return {.gain = 5, .roundings = 64};
    return {};
}

/// The bounds on the outputs of one filter.
class FilterBound {
public:
    FilterBound(const ConvShape& shape, DType dtype, const Promise& promise, const FilterMagnitudes& filter,
                double bias, double smallest_factor)
        : dtype_(dtype),
          promise_(promise),
          filter_(filter),
          bias_(bias),
          smallest_factor_(smallest_factor),
          root_taps_(std::sqrt(static_cast<double>(shape.taps()))),
          root_depth_(std::sqrt(static_cast<double>(shape.axes[0].filter))) {
        // Adding a zero rounds nothing.
        Index terms = filter.terms;
        if (promise.algorithm != algorithms::direct) {
            terms = std::min(terms, shape.channels_per_group() * shape.axes[0].filter) +
                    transform_of(promise.algorithm).roundings;
        }
        if (shape.bias) ++terms;
        const DType accumulator = rounding::accumulator(promise.accumulate);
        summation_ = rounding::summation(terms, promise.accumulate);
        drift_ = rounding::step(accumulator) * static_cast<double>(terms) / 2;
        flushed_sums_ = rounding::smallest_normal(accumulator) * static_cast<double>(terms);
    }

    [[nodiscard]] double operator()(double value, double window_norm, const ImageMagnitudes& image) const {
        const double sum = std::abs(value - bias_);
        double error = promise_.algorithm == algorithms::direct ? direct_error(sum, window_norm, image)
                                                                : transformed_error(sum, window_norm, image);
        // Where terms share a sign their roundings can too, as with constant data.
        error += drift_ * sum + (summation_ + drift_) * std::abs(bias_);
        error += flushed_sums_ + filter_.subnormal_norm * window_norm;
        if (image.has_subnormals) error += smallest_factor_ * filter_.sum;
        // Libraries store the sum, and add the bias in a second pass.
        if (bias_ != 0) error += rounding::step(dtype_) / 2 * sum;
        return rounding::stored(dtype_, value, error);
    }

private:
    [[nodiscard]] double direct_error(double sum, double window_norm, const ImageMagnitudes& image) const {
        // Two upper bounds on Σ|x·w|: Cauchy-Schwarz, and Hölder for sparse filters.
        const double magnitudes = std::min(filter_.norm * window_norm, filter_.sum * image.largest);
        // No partial sum exceeds that of all the terms of one sign.
        return summation_ * (magnitudes + sum) / 2 +
               rounding::narrowing(dtype_, promise_.accumulate) * magnitudes;
    }

    [[nodiscard]] double transformed_error(double sum, double window_norm,
                                           const ImageMagnitudes& image) const {
        const double gain = transform_of(promise_.algorithm).gain;
        // F(2,3) combines only the inputs of an output's own window. The others mix in more distant ones.
        const double limit = promise_.algorithm == algorithms::winograd_f2 ? window_norm : HUGE_VAL;
        const double pixel_norm = std::min<double>(image.pixel_norm, limit);
        const double largest = std::min<double>(image.largest, limit);
        const double magnitudes = std::min(filter_.norm * pixel_norm * root_taps_, 3 * filter_.sum * largest);
        // Rounded operands err independently from channel to channel, so their errors add in squares.
        const double spread = std::min(filter_.plane_norm * pixel_norm * root_depth_, filter_.norm * largest);
        const double operand_step = rounding::step(rounding::factor_type(dtype_, promise_.accumulate));
        return gain * (summation_ * magnitudes * 2 / 9 + operand_step * (2 * spread + sum / 2));
    }

    DType dtype_;
    Promise promise_;
    FilterMagnitudes filter_;
    double bias_;
    double smallest_factor_;
    double root_taps_;
    double root_depth_;
    double summation_ = 0;
    double drift_ = 0;
    double flushed_sums_ = 0;
};

}  // namespace

HostArray<float> conv_bounds(const ConvShape& shape, const ConvCoverage& coverage, const ConvInputs& inputs,
                             std::span<const double> values, std::span<const float> window_norms,
                             const Promise& promise) {
    const DType dtype = inputs.x->spec().dtype;
    const double smallest_factor =
        rounding::smallest_normal(promise.accumulate == Precision::f16 ? DType::f16 : dtype);
    const auto filters = filter_magnitudes(shape, *inputs.w, smallest_factor);
    const auto images = image_magnitudes(shape, *inputs.x, smallest_factor);

    HostArray<float> bounds(values.size());
    constexpr Index block = 128;
    parallel_for(
        coverage.size(), round_up(ceil_div(element_grain, shape.k), block), [&](Index begin, Index end) {
            for (Index first = begin; first < end; first += block) {
                const auto pixels = coverage.pixels({first, std::min(first + block, end)});
                for (Index filter = 0; filter < shape.k; ++filter) {
                    const Index group = filter / shape.filters_per_group();
                    const FilterBound bound(shape, dtype, promise, filters[filter],
                                            shape.bias ? (*inputs.bias)[filter] : 0, smallest_factor);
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
