#include "cases/graph/data.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "cases/trial_series.hpp"

namespace nnbench::graph {
namespace {

/// For an input that is positive in most trials.
bool is_negated(const InputUse& use, DataPattern pattern, Noise noise, Index index) {
    if (!use.divides || use.must_be_positive) return false;
    return pattern == DataPattern::negative ||
           (pattern == DataPattern::mixed_signs && noise.stream("signs").bits(index) % 2 == 0);
}

/// Indices, counts and masks. Hard data has more of the range's two ends.
void draw_whole_numbers(HostTensor& tensor, const Array* stored, const InputUse& use, DataPattern pattern,
                        double scale, Noise noise) {
    const TensorSpec& spec = tensor.spec();
    if (stored != nullptr) return tensor.generate([&](Index index) { return (*stored)[index]; });
    if (spec.dtype == DType::boolean && spec.range == InputRange{0, 1})
        return tensor.generate([&](Index index) { return noise.bits(index) % 3 != 0; });
    const double usual = pattern == DataPattern::large_integers ? 8 * scale - 1 : 8;
    const double largest = format_of(spec.dtype).largest;
    double low = std::ceil(spec.range.low);
    double high = std::floor(spec.range.high);
    if (std::isinf(low)) low = std::min(use.must_be_positive || use.divides ? 1 : -usual, high);
    if (std::isinf(high)) high = std::max(low, 0.0) + usual;
    const auto first = static_cast<Index>(std::clamp(low, -largest, largest));
    const auto last = static_cast<Index>(std::clamp(high, -largest, largest));
    tensor.generate([&](Index index) {
        const auto choice = pattern != DataPattern::real ? noise.bits(~index) % 8 : 2;
        const Index value = choice == 0 ? first : choice == 1 ? last : noise.integer(index, first, last);
        return spec.range == InputRange{} && is_negated(use, pattern, noise, index) ? -value : value;
    });
}

/// Places, with their signs: the ends of a few lines along each axis, and of a few blocks of the last axes.
/// Tensors of one shape get the same, so that their products have outliers too.
std::map<Index, double> outliers_of(const Shape& shape, Noise noise) {
    const Index elements = checked_product(shape);
    Random random(noise.stream("outliers"));
    std::map<Index, double> outliers{{elements - 1, 1}};
    Index stride = 1;
    for (const Index size : shape | std::views::reverse) {
        const Index block = stride * size;
        const auto in_some_line = [&](Index position) {
            const Index anywhere = random.integer(0, elements - 1);
            return anywhere + (position - anywhere / stride % size) * stride;
        };
        for (const double sign : {1, 1, 1, -1}) outliers.emplace(in_some_line(size - 1), sign);
        outliers.emplace(in_some_line(0), 1);
        outliers.emplace(random.integer(1, elements / block) * block - 1, 1);
        stride = block;
    }
    return outliers;
}

/// The product of the sizes of the axes along which `index` is the last.
double tail_gain(const Shape& shape, Index index) {
    Index gain = 1;
    for (const Index size : shape | std::views::reverse) {
        if (index % size == size - 1) gain *= size;
        index /= size;
    }
    return static_cast<double>(gain);
}

/// Most patterns leave weights, biases and gains as they are in `real`.
bool applies_to(DataPattern pattern, InputUse::Role role) {
    return role == InputUse::Role::data ||
           (role == InputUse::Role::weight && pattern == DataPattern::tails) ||
           (role == InputUse::Role::bias && pattern == DataPattern::tiny);
}

/// The values of one floating-point input.
class RealValues {
public:
    RealValues(const TensorSpec& spec, const InputUse& use, Index longest_sum, DataPattern pattern,
               double scale, Noise noise)
        : spec_(spec),
          use_(use),
          pattern_(applies_to(pattern, use.role) ? pattern : DataPattern::real),
          scale_(scale),
          signs_(pattern),
          outlier_(std::max(8.0, std::log(static_cast<double>(longest_sum)) + 2)),
          faint_(std::min(1.0, 16 / static_cast<double>(longest_sum))),
          mean_(format_of(spec.dtype).holds(format_of(DType::f32)) ? 1000 : 100),
          noise_(noise.stream(spec.name)),
          outliers_(outliers_of(spec.shape, noise)) {}

    [[nodiscard]] double saturated(Index index, int sign) const {
        double value = spec_.range == InputRange{} ? (*this)(index) : scale_ * by_role(index);
        if (sign != 0 && !use_.must_be_positive) value = std::copysign(value, sign);
        return stored_in_domain(std::clamp(value, spec_.range.low, spec_.range.high));
    }

    double operator()(Index index) const {
        const double value = scale_ * by_role(index);
        if (spec_.range != InputRange{}) return in_domain(index, value);
        if (!use_.must_be_positive && !use_.divides) return value;
        return is_negated(use_, signs_, noise_, index) ? -away_from_zero(value) : away_from_zero(value);
    }

private:
    [[nodiscard]] double by_role(Index index) const {
        const double bell = noise_.bell(index);
        switch (use_.role) {
            case InputUse::Role::weight:
                // Between the gain of 1 that a linear layer needs and the √2 of a rectifier.
                return 1.2 * bell / std::sqrt(static_cast<double>(use_.fan_in)) *
                       (pattern_ == DataPattern::tails ? std::sqrt(tail_gain(spec_.shape, index)) : 1);
            case InputUse::Role::bias:
                return bell / (pattern_ == DataPattern::tiny ? 2048 : 4);
            case InputUse::Role::scale:
                return 1 + bell / 2;
            case InputUse::Role::data:
                break;
        }
        return by_pattern(index, bell);
    }

    [[nodiscard]] double by_pattern(Index index, double bell) const {
        switch (pattern_) {
            case DataPattern::ends:
            case DataPattern::peaks:
                if (const auto found = outliers_.find(index); found != outliers_.end())
                    return found->second * outlier_ + bell / 4;
                return pattern_ == DataPattern::ends ? faint_ * bell : bell - 2 * outlier_;
            case DataPattern::tails: {
                constexpr double largest_gain = 4096;
                const auto elements = static_cast<double>(spec_.elements());
                // The very last is positive in `ends`, and a rectifier hides one of the two signs.
                const double sign = index == spec_.elements() - 1 ? -1 : std::copysign(1.0, bell);
                return sign * (0.5 + std::abs(bell)) * tail_gain(spec_.shape, index) *
                       std::min(largest_gain / elements, 1.0);
            }
            case DataPattern::sparse: {
                // The same places in every input of this shape.
                const bool is_term =
                    index % finest_stride == Noise(0).integer(index / finest_stride, 0, finest_stride - 1);
                return is_term ? bell + std::copysign(1.0, bell) : 0;
            }
            case DataPattern::positive:
                return std::exp(bell / 4);
            case DataPattern::wide:
                return noise_.uniform(index, -100, 100);
            case DataPattern::tiny:
                return bell / 512;
            case DataPattern::large_mean:
                return (index / spec_.shape.back() % 3 == 2 && spec_.shape.size() == 2 ? -mean_ : mean_) +
                       bell;
            case DataPattern::ties: {
                const Index row = index / spec_.shape.back();
                return static_cast<double>(noise_.integer(row % 4 == 3 ? ~row : index, -1, 1));
            }
            case DataPattern::real:
            case DataPattern::negative:
            case DataPattern::mixed_signs:
            case DataPattern::thresholds:
            case DataPattern::large_integers:
                break;
        }
        return bell;
    }

    /// Near zero a quotient or a logarithm would be too large to show anything else.
    [[nodiscard]] double away_from_zero(double value) const {
        const bool is_small = pattern_ == DataPattern::tiny || use_.role == InputUse::Role::weight;
        return std::abs(value) + scale_ * (is_small ? 0x1p-11 : 0.25);
    }

    [[nodiscard]] double in_domain(Index index, double value) const {
        auto [low, high] = spec_.range;
        if (pattern_ == DataPattern::real) {
            // Room for a timed run's variation, which shrinks each value by up to an eighth.
            if (low > 0 && low * 1.2 < high) low *= 1.16;
            if (high < 0 && high * 1.2 > low) high *= 1.16;
        }
        const bool is_bounded = std::isfinite(high - low);
        const bool excludes_zero = low > 0 || high < 0;
        if (is_bounded && (pattern_ == DataPattern::real || value < low || value > high)) {
            value = noise_.uniform(index, low, high);
        } else if (!is_bounded && (excludes_zero || value < low || value > high)) {
            value = std::isfinite(low) ? low + away_from_zero(value) : high - away_from_zero(value);
        }
        return stored_in_domain(value);
    }

    /// Rounding may take a value past an end.
    [[nodiscard]] double stored_in_domain(double value) const {
        const NumberFormat format = format_of(spec_.dtype);
        value = round_to(spec_.dtype, std::clamp(value, -format.largest, format.largest));
        if (value < spec_.range.low) return value + std::max(format.spacing(value), format.smallest_normal);
        return value > spec_.range.high ? value - std::max(format.spacing(value), format.smallest_normal)
                                        : value;
    }

    const TensorSpec& spec_;
    InputUse use_;
    DataPattern pattern_;
    double scale_;
    DataPattern signs_;  ///< The pattern, which gives the signs whatever the role.
    double outlier_;
    double faint_;
    double mean_;
    Noise noise_;
    std::map<Index, double> outliers_;
};

/// Whether it is a table or a mask, and not a weight.
bool keeps_stored_values(const Port& port, const InputUse& use, const TensorSpec& spec) {
    return port.stored && use.role == InputUse::Role::data && spec.range == InputRange{};
}

void copy_stored(HostTensor& tensor, const Array& stored) {
    // Timed runs vary it, which would make NaN of an infinity.
    const double largest = std::min(format_of(tensor.spec().dtype).largest / 2, 1e30);
    tensor.generate([&](Index index) { return std::clamp(stored[index], -largest, largest); });
}

}  // namespace

Tensors draw_reals(const Signature& signature, const Instance& instance, const Case& problem,
                   DataPattern pattern, double scale, Noise noise) {
    Tensors inputs = allocate_inputs(problem);
    for (const auto& [port, use, spec] :
         std::views::zip(signature.graph.inputs, instance.uses, problem.tensors)) {
        HostTensor& tensor = inputs.at(spec.name);
        if (is_integer(spec.dtype)) {
            draw_whole_numbers(tensor, port.stored.get(), use, pattern, scale, noise.stream(spec.name));
        } else if (keeps_stored_values(port, use, spec)) {
            copy_stored(tensor, *port.stored);
        } else {
            const bool is_scaled = use.role == InputUse::Role::data && pattern != DataPattern::large_integers;
            tensor.generate(
                RealValues(spec, use, instance.longest_sum, pattern, is_scaled ? scale : 1, noise));
        }
    }
    return inputs;
}

Tensors draw_scaled(const Signature& signature, const Instance& instance, const Case& problem,
                    std::span<const InputScale> scales, Noise noise) {
    Tensors inputs = draw_reals(signature, instance, problem, DataPattern::real, 1, noise);
    for (const auto& [port, use, spec, scale] :
         std::views::zip(signature.graph.inputs, instance.uses, problem.tensors, scales)) {
        if (scale == InputScale{} || keeps_stored_values(port, use, spec)) continue;
        HostTensor& tensor = inputs.at(spec.name);
        if (spec.dtype == DType::boolean && !port.stored && spec.range == InputRange{0, 1}) {
            const Noise own = noise.stream(spec.name);
            tensor.generate([&](Index index) { return own.uniform(index, 0, 1) < scale.factor * 2 / 3; });
        } else if (!is_integer(spec.dtype)) {
            const RealValues values(spec, use, instance.longest_sum, DataPattern::real, scale.factor, noise);
            tensor.generate([&](Index index) { return values.saturated(index, scale.sign); });
        }
    }
    return inputs;
}

Tensors draw_integers(const Signature& signature, const Instance& instance, const Case& problem,
                      const IntegerRecipe& recipe, Noise noise) {
    Tensors inputs = allocate_inputs(problem);
    Index amplitude = recipe.first_amplitude;
    for (const auto& [port, use, spec] :
         std::views::zip(signature.graph.inputs, instance.uses, problem.tensors)) {
        HostTensor& tensor = inputs.at(spec.name);
        const Noise own = noise.stream(spec.name);
        if (is_integer(spec.dtype)) {
            draw_whole_numbers(tensor, port.stored.get(), use, DataPattern::real, 1, own);
            continue;
        }
        // Thinning both factors of a product would leave nothing of it.
        const double density = use.role == InputUse::Role::weight && recipe.density > 0 ? 1 : recipe.density;
        tensor.generate([&](Index index) {
            const Index value =
                own.uniform(~index, 0, 1) < density ? own.integer(index, -amplitude, amplitude) : 0;
            return std::clamp(static_cast<double>(value), std::ceil(spec.range.low),
                              std::floor(spec.range.high));
        });
        amplitude = recipe.amplitude;
    }
    return inputs;
}

}  // namespace nnbench::graph
