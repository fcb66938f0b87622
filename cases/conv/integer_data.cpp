#include "cases/conv/integer_data.hpp"

#include <algorithm>
#include <numeric>

#include "cases/random_values.hpp"
#include "cases/trial_series.hpp"
#include "references/conv/indexing.hpp"

namespace nnbench {
namespace {

using Special = IntegerRecipe::Special;

constexpr Index max_bias = 15;
constexpr Index outlier_weight = 240;

/// The largest sum of |x|·|w| for which no partial sum rounds. In F(2x2,3x3) a weight's transforms sum to
/// at most 4|w|, each meets a sum of 4 inputs, and all are multiples of 1/4.
Index sum_limit(const IntegerRecipe& recipe) {
    return (recipe.capacity.sums.integer_range() - 4 * max_bias) / (recipe.survives_winograd ? 64 : 1);
}

struct Magnitudes {
    Index x = 1;
    Index w = 1;
    Index period = 1;  ///< One weight in this many is not zero.
};

/// The largest values that leave every weight in use; failing that, the most weights.
Magnitudes ordinary_magnitudes(const IntegerRecipe& recipe, Index reduction) {
    const Index room = sum_limit(recipe) / (recipe.special == Special::none ? 1 : 3);
    const auto terms = [&](Index product) {
        return std::min({room / product,
                         exact_terms(recipe.capacity.results.integer_range() - max_bias, product),
                         recipe.max_terms});
    };
    for (const Magnitudes choice : {Magnitudes{7, 7}, {7, 3}, {3, 3}, {3, 2}, {2, 2}, {2, 1}}) {
        if (terms(choice.x * choice.w) >= reduction) return choice;
    }
    return {.period = ceil_div(reduction, terms(1))};
}

/// The distance between the terms that `hands` filters keep, if each keeps one in `period`. It shares no
/// factor with the number of taps, so that every tap has its turn.
Index kept_stride(Index period, Index hands, Index taps) {
    Index stride = ceil_div(period, hands);
    while (std::gcd(stride, taps) > 1) ++stride;
    return stride;
}

class IntegerData {
public:
    IntegerData(const Case& problem, const IntegerRecipe& recipe, Noise noise)
        : shape_(ConvShape::of(problem)),
          x_indexing_(ConvIndexing::of_x(shape_)),
          w_indexing_(ConvIndexing::of_w(shape_)),
          special_(recipe.special),
          ordinary_(ordinary_magnitudes(recipe, shape_.reduction())),
          // The two special channels get a third of the limit each.
          max_wide_(std::min(recipe.max_wide, sum_limit(recipe) / 3)),
          wide_period_(ceil_div(shape_.taps(), sum_limit(recipe) / 3 / max_wide_)),
          // F(2,3) adds four of them, which takes 11 bits if they are odd.
          outlier_unit_(std::max<Index>(2048 / recipe.capacity.factors.integer_range(), 1)),
          hands_(shape_.k * recipe.trials),
          first_hand_(shape_.k * recipe.trial),
          stride_(kept_stride(ordinary_.period, hands_, shape_.taps())),
          x_noise_(noise.stream("x")),
          w_noise_(noise.stream("w")),
          // The trials of a series must agree on who keeps what.
          place_noise_(recipe.trials > 1 ? Noise(0) : noise.stream("places")) {}

    [[nodiscard]] Index x(Index index) const {
        if (special_ == Special::none) return signed_integer(x_noise_, index, 1, ordinary_.x);
        const auto [sample, channel, position] = x_indexing_.place(index);
        const Index group = channel / w_indexing_.channels;
        const Part part = part_of(group, channel % w_indexing_.channels);
        if (part == Part::ordinary) return signed_integer(x_noise_, index, 1, ordinary_.x);
        if (special_ == Special::outliers) {
            const Index first = x_indexing_.index(sample, group * w_indexing_.channels, position);
            return outlier_unit_ * signed_integer(x_noise_, first, 300 / outlier_unit_, 320 / outlier_unit_);
        }
        return part == Part::first ? wide(x_noise_, index) : signed_integer(x_noise_, index, 1, 1);
    }

    [[nodiscard]] Index w(Index index) const {
        const auto [filter, channel, tap] = w_indexing_.place(index);
        const Part part = part_of(filter / shape_.filters_per_group(), channel);
        if (part == Part::ordinary) {
            // From the last term, which a tail would lose.
            const Index term = shape_.reduction() - 1 - (channel * shape_.taps() + tap);
            const bool is_used = term % stride_ == 0 && is_kept(first_hand_ + filter, term / stride_,
                                                                std::min(ordinary_.period, hands_));
            return is_used ? signed_integer(w_noise_, index, 1, ordinary_.w) : 0;
        }
        if (special_ == Special::outliers) {
            if (!is_kept(filter, tap, shape_.taps())) return 0;
            return part == Part::first ? outlier_weight : -outlier_weight;
        }
        if (!is_kept(filter, tap, wide_period_)) return 0;
        return part == Part::second ? wide(w_noise_, index) : signed_integer(w_noise_, index, 1, 1);
    }

private:
    enum class Part { ordinary, first, second };

    /// The special channels are as far apart as they can be, so that a kernel must carry their sum
    /// through the others. Groups of one channel take turns.
    [[nodiscard]] Part part_of(Index group, Index channel) const {
        const Index last = w_indexing_.channels - 1;
        if (special_ == Special::none || (channel != 0 && channel != last)) return Part::ordinary;
        const bool is_first = last == 0 ? group % 2 == 0 : channel == 0;
        return is_first == (special_ != Special::wide_swapped) ? Part::first : Part::second;
    }

    /// One term of each `period`. Consecutive filters keep different ones, so that together they keep all.
    [[nodiscard]] bool is_kept(Index filter, Index term, Index period) const {
        return period == 1 ||
               (filter + place_noise_.integer(term / period, 0, period - 1)) % period == term % period;
    }

    /// Odd, and in the top third of the range.
    [[nodiscard]] Index wide(Noise noise, Index index) const {
        const Index half = signed_integer(noise, index, (max_wide_ + 1) / 3, (max_wide_ - 1) / 2);
        return 2 * half + (half < 0 ? -1 : 1);
    }

    ConvShape shape_;
    ConvIndexing x_indexing_;
    ConvIndexing w_indexing_;
    Special special_;
    Magnitudes ordinary_;
    Index max_wide_;
    Index wide_period_;
    Index outlier_unit_;
    Index hands_;  ///< The filters of all the trials.
    Index first_hand_;
    Index stride_;
    Noise x_noise_;
    Noise w_noise_;
    Noise place_noise_;
};

}  // namespace

Index conv_integer_trials(const Case& problem, const IntegerRecipe& recipe, bool is_transformed) {
    const ConvShape shape = ConvShape::of(problem);
    const Index period = ordinary_magnitudes(recipe, shape.reduction()).period;
    const Index plane = is_transformed ? shape.axes[1].filter * shape.axes[2].filter : 1;
    return Deal::hands_for(period, shape.k * plane);
}

Tensors conv_integer_inputs(const Case& problem, const IntegerRecipe& recipe, Noise noise) {
    const IntegerData data(problem, recipe, noise);
    Tensors inputs = allocate_inputs(problem);
    inputs.at("x").generate([&](Index index) { return data.x(index); });
    inputs.at("w").generate([&](Index index) { return data.w(index); });
    if (problem.has_tensor("bias")) {
        inputs.at("bias").generate([stream = noise.stream("bias")](Index index) {
            return signed_integer(stream, index, 1, max_bias);
        });
    }
    return inputs;
}

}  // namespace nnbench
