#pragma once

#include <algorithm>
#include <cmath>

#include "references/algorithms.hpp"
#include "references/conv/bounds.hpp"
#include "references/conv/magnitudes.hpp"
#include "references/rules/contraction.hpp"

namespace nnbench {

/// How an algorithm that multiplies transformed operands amplifies their rounding errors.
struct TransformErrors {
    /// The root sum of squares of the products behind the worst output of a tile, when x and w are
    /// independent values of size 1. For Winograd it is Σ (A·|G|·|B|)² over the rows of the 1D matrices.
    double gain = 0;
    /// The roundings that a product meets within the three transforms. They count as terms of its sum.
    Index roundings = 0;
};

constexpr TransformErrors errors_of_transform(Algorithm algorithm) {
    if (algorithm == algorithms::winograd_f2) return {.gain = 5, .roundings = 12};
    if (algorithm == algorithms::winograd_f4) return {.gain = 94.4, .roundings = 12};
    if (algorithm == algorithms::fft) return {.gain = 5, .roundings = 64};
    return {};
}

/// What a promise makes of the dtypes of a case's tensors.
struct ConvFormats {
    ConvFormats(const Promise& promise, const ConvInputs& inputs, DType y_dtype)
        : x(promise, inputs.x->spec().dtype),
          w(promise, inputs.w->spec().dtype),
          intermediates(format_of(promise.intermediates)),
          y(format_of(y_dtype)),
          transformed_step(intersection(intermediates, intersection(x.format, w.format)).step()) {}

    rules::Factor x;
    rules::Factor w;
    NumberFormat intermediates;
    NumberFormat y;
    double transformed_step;
};

inline Index summed_terms(const ConvShape& shape, Algorithm algorithm, const FilterMagnitudes& filter) {
    const Index bias = shape.bias ? 1 : 0;
    if (algorithm.is_direct()) return filter.terms + bias;
    return std::min(filter.terms, shape.channels_per_group() * shape.axes[0].filter) +
           errors_of_transform(algorithm).roundings + bias;
}

/// The bounds on the outputs of one filter.
class FilterBound {
public:
    FilterBound(const ConvShape& shape, const ConvInputs& inputs, const Promise& promise,
                const ConvFormats& formats, const FilterMagnitudes& filter, double bias)
        : formats_(formats),
          contraction_(promise, inputs.x->spec().dtype, inputs.w->spec().dtype,
                       summed_terms(shape, promise.algorithm, filter)),
          gain_(errors_of_transform(promise.algorithm).gain),
          // F(2,3) combines only the inputs of an output's own window. The others mix in more distant ones.
          keeps_to_window_(promise.algorithm == algorithms::winograd_f2),
          filter_(filter),
          bias_(bias),
          root_taps_(std::sqrt(static_cast<double>(shape.taps()))),
          root_depth_(std::sqrt(static_cast<double>(shape.axes[0].filter))) {}

    /// Of one output, or of an array of them in one image.
    template <typename Values>
    [[nodiscard]] Values operator()(const Values& value, const Values& window_norm,
                                    const ImageMagnitudes& image) const {
        const double flushed_inputs =
            image.has_subnormals ? formats_.x.format.smallest_normal * filter_.sum : 0;
        rules::Bounded<Values> sum{value - bias_, filter_.subnormal_norm * window_norm + flushed_inputs};
        if (gain_ == 0) {
            // Two upper bounds on Σ|x·w|: Cauchy-Schwarz, and Hölder for sparse filters.
            sum = contraction_.dot<Values>(
                sum, rules::each::min(filter_.norm * window_norm, filter_.sum * image.largest));
        } else {
            sum.error += transformed_error<Values>(rules::each::abs(sum.value), window_norm, image);
        }
        sum = rules::narrow(formats_.y, formats_.intermediates, sum);
        // Libraries store the sum, and add the bias in a second pass.
        if (bias_ != 0) sum.error += formats_.y.step() / 2 * rules::each::abs(sum.value);
        return rules::store(formats_.y, contraction_.with_bias<Values>(sum, rules::each::like(value, bias_)))
            .error;
    }

private:
    template <typename Values>
    [[nodiscard]] Values transformed_error(const Values& sum, const Values& window_norm,
                                           const ImageMagnitudes& image) const {
        using rules::each::min;
        const Values limit = keeps_to_window_ ? window_norm : Values(rules::each::like(sum, HUGE_VAL));
        const Values pixel_norm = min(limit, double{image.pixel_norm});
        const Values largest = min(limit, double{image.largest});
        const Values magnitudes = min(filter_.norm * pixel_norm * root_taps_, 3 * filter_.sum * largest);
        // Rounded operands err independently from channel to channel, so their errors add in squares.
        const Values spread = min(filter_.plane_norm * pixel_norm * root_depth_, filter_.norm * largest);
        return gain_ * (contraction_.walk() * 2 / 9 * magnitudes +
                        formats_.transformed_step * (2 * spread + sum / 2)) +
               contraction_.drift() * sum + contraction_.flushed();
    }

    ConvFormats formats_;
    rules::Contraction contraction_;
    double gain_;  ///< 0 for the direct algorithm.
    bool keeps_to_window_;
    FilterMagnitudes filter_;
    double bias_;
    double root_taps_;
    double root_depth_;
};

}  // namespace nnbench
