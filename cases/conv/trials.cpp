#include <algorithm>
#include <cmath>

#include "cases/conv/integer_data.hpp"
#include "cases/conv/operation.hpp"
#include "cases/conv/trained_data.hpp"
#include "cases/random_values.hpp"
#include "cases/trial_series.hpp"
#include "references/algorithms.hpp"
#include "references/conv/shape.hpp"

namespace nnbench {
namespace {

using Special = IntegerRecipe::Special;

constexpr const char* integers = "integers";
constexpr const char* wide_integers = "wide-integers";
constexpr const char* wide_weights = "wide-weights";
constexpr const char* bits_20 = "20-bit-integers";
constexpr const char* bits_17 = "17-bit-integers";
constexpr const char* outliers = "outliers";
constexpr const char* short_sums = "short-sums";
constexpr const char* sparse_exact = "sparse-integers";
constexpr const char* sparse = "sparse";
constexpr const char* positive = "positive";
constexpr const char* trained = "trained";
constexpr const char* trained_f2 = "trained-winograd";
constexpr const char* pruned = "pruned";
constexpr const char* partly_pruned = "partly-pruned";
constexpr const char* real_values = "real";

/// The mean of w shrinks with the reduction, so that the mean of y stays near its deviation.
Tensors real_inputs(const Case& problem, Noise noise) {
    const double root = std::sqrt(static_cast<double>(ConvShape::of(problem).reduction()));
    Tensors inputs = allocate_inputs(problem);
    for (auto& [name, tensor] : inputs) {
        const double positive_share = name == "w" ? 0.5 + std::min(0.2, 1 / root) : 0.7;
        const double scale = name == "bias" ? root / 2 : 1;
        tensor.generate([&, stream = noise.stream(name)](Index index) {
            return scale * signed_value(stream, index, positive_share);
        });
    }
    return inputs;
}

/// Nothing cancels, so rounding errors pile up. Where `range` allows, x is above that of f16 and w below it.
Tensors positive_inputs(const Case& problem, const NumberFormat& range, Noise noise) {
    const double x_scale = has_wide_range(range) ? 0x1p20 : 1;
    const double product = std::min(1.0, 256 / static_cast<double>(ConvShape::of(problem).reduction()));
    Tensors inputs = allocate_inputs(problem);
    for (auto& [name, tensor] : inputs) {
        const double scale = name == "x" ? x_scale : name == "w" ? product / x_scale : 1;
        tensor.generate([scale, stream = noise.stream(name)](Index index) {
            return scale * stream.uniform(index, 0.5, 1.5);
        });
    }
    return inputs;
}

IntegerRecipe recipe_of(const Case& problem, const Capacity& capacity, std::string_view series) {
    if (series == sparse) return {.capacity = capacity, .max_terms = 1};
    // Direct and Winograd kernels share data, and so a reference, wherever sums are kept in f32.
    IntegerRecipe recipe{.capacity = capacity,
                         .survives_winograd = capacity.has_narrow_sums()
                                                  ? series == sparse_exact || series == trained_f2
                                                  : ConvShape::of(problem).suits_winograd()};
    if (series == wide_integers) recipe.special = Special::wide;
    if (series == wide_weights) recipe.special = Special::wide_swapped;
    // A pair of bf16 holds 12 bits but not these, and a pair of TF32 holds them.
    if (series == bits_20) recipe = {.capacity = capacity, .special = Special::wide, .max_wide = 1 << 20};
    if (series == bits_17)
        recipe = {
            .capacity = capacity, .special = Special::wide, .survives_winograd = true, .max_wide = 1 << 17};
    if (series == outliers) recipe.special = Special::outliers;
    return recipe;
}

/// The trials with few weights come in a series, if one would leave tiles of the reduction out.
Index series_length(const Case& problem, const Capacity& capacity, std::string_view series) {
    const bool is_transformed = series == sparse_exact || series == sparse;
    if (!is_transformed && series != short_sums && series != integers) return 1;
    const Index wanted = conv_integer_trials(problem, recipe_of(problem, capacity, series), is_transformed);
    return std::min<Index>(wanted, is_small_product(problem) ? 16 : series == integers ? 8 : 2);
}

}  // namespace

std::vector<Trial> Convolution::trials(const Case& problem, const Promise& promise) const {
    using enum Trial::Kind;
    const ConvShape shape = ConvShape::of(problem);
    const bool is_direct = promise.algorithm == algorithms::direct;
    const bool can_be_exact =
        is_direct || (promise.algorithm == algorithms::winograd_f2 && shape.suits_winograd());
    const Capacity capacity = Capacity::of(problem, without_tf32_factors(promise));

    std::vector<Trial> chosen;
    const auto add = [&](const char* series, Trial::Kind kind) {
        add_series(chosen, trial_for(problem, capacity, {series, kind}),
                   series_length(problem, capacity, series));
    };
    if (!can_be_exact) {
        // With one product to an output, even the loosest bound is below it.
        add(sparse, hard);
    } else if (capacity.has_narrow_sums()) {
        add(is_direct ? short_sums : sparse_exact, exact);
    } else if (Capacity::of(problem, promise).throughout().holds(format_of(DType::f32))) {
        add(wide_integers, exact);
        if (shape.c == 1) add(wide_weights, exact);
        if (is_small_product(problem)) add(is_direct ? bits_20 : bits_17, exact);
    } else {
        add(integers, exact);
        if (is_small_product(problem) && shape.channels_per_group() > 1) add(outliers, exact);
    }
    if (is_small_product(problem)) {
        // An FFT may transform two real signals as one complex one, and so leak errors into one that is
        // empty.
        const char* pruning = promise.algorithm == algorithms::fft ? partly_pruned : pruned;
        add(!can_be_exact ? pruning : is_direct ? trained : trained_f2, can_be_exact ? exact : hard);
        if (!capacity.has_narrow_sums()) add(positive, hard);
    }
    chosen.push_back({real_values, real});
    return chosen;
}

Tensors Convolution::make_inputs(const Case& problem, const Trial& trial, Noise noise) const {
    const Capacity capacity = Capacity::of(problem, trial);
    const auto [tagged_series, number] = place_in_series(trial);
    const std::string_view series = plain_name(tagged_series);
    if (series == real_values) return real_inputs(problem, noise);
    if (series == positive) return positive_inputs(problem, capacity.throughout(), noise);
    if (series == pruned || series == partly_pruned) {
        Tensors inputs = real_inputs(problem, noise);
        prune_conv_inputs(problem, series == pruned, inputs, noise);
        return inputs;
    }
    IntegerRecipe recipe = recipe_of(problem, capacity, series);
    recipe.trials = series_length(problem, capacity, series);
    recipe.trial = number;
    Tensors inputs = conv_integer_inputs(problem, recipe, noise);
    if (series.starts_with(trained)) {
        prune_conv_inputs(problem, true, inputs, noise);
        // F(2,3) adds up 4 inputs, and 16 such products.
        enlarge_conv_inputs(problem, capacity.throughout(), series == trained_f2 ? 4 : 0, inputs, noise);
    }
    return inputs;
}

}  // namespace nnbench
