#include <algorithm>
#include <cmath>

#include "cases/conv/integer_data.hpp"
#include "cases/conv/operation.hpp"
#include "cases/conv/trained_data.hpp"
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
constexpr const char* trained_short = "trained-short";
constexpr const char* trained_sparse = "trained-sparse";
constexpr const char* pruned = "pruned";
constexpr const char* partly_pruned = "partly-pruned";
constexpr const char* real_values = "real";

/// Each trial costs a reference, so only these cases get the ones aimed at a single kind of fault.
bool is_small(const Case& problem) {
    return problem.flops <= 0x1p31 && problem.largest_tensor() <= Index{1} << 22;
}

/// A magnitude from 1/8 to 1. It is never zero, so every product counts.
double signed_value(Noise noise, Index index, double positive_share) {
    const double draw = noise.uniform(index, positive_share - 1, positive_share);
    return draw < 0 ? -0.125 + 0.875 * draw / (1 - positive_share) : 0.125 + 0.875 * draw / positive_share;
}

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

/// Nothing cancels, so rounding errors pile up. In f32, x is above the range of f16 and w below it.
Tensors positive_inputs(const Case& problem, Noise noise) {
    const double x_scale = problem.dtype == DType::f32 ? 0x1p20 : 1;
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

IntegerRecipe recipe_of(const Case& problem, std::string_view series) {
    // Direct and Winograd kernels share data, and so a reference, wherever sums are kept in f32.
    IntegerRecipe recipe{.survives_winograd = ConvShape::of(problem).suits_winograd()};
    if (series == wide_integers) recipe.special = Special::wide;
    if (series == wide_weights) recipe.special = Special::wide_swapped;
    // A pair of bf16 holds 12 bits but not these, and a pair of TF32 holds them.
    if (series == bits_20) recipe = {.special = Special::wide, .max_wide = 1 << 20};
    if (series == bits_17)
        recipe = {.special = Special::wide, .survives_winograd = true, .max_wide = 1 << 17};
    if (series == outliers) recipe.special = Special::outliers;
    if (series == short_sums || series == trained_short) recipe = {.accumulator = DType::f16};
    if (series == sparse_exact || series == trained_sparse)
        recipe = {.accumulator = DType::f16, .survives_winograd = true};
    if (series == sparse) recipe = {.max_terms = 1};
    return recipe;
}

/// The trials with few weights come in a series, if one would leave tiles of the reduction out.
Index series_length(const Case& problem, std::string_view series) {
    if (series != short_sums && series != sparse_exact && series != sparse) return 1;
    const Index wanted = conv_integer_trials(problem, recipe_of(problem, series), series != short_sums);
    return std::min<Index>(wanted, is_small(problem) ? 16 : 2);
}

/// The trial with the values of trained models. It is exact where the algorithm can be.
Trial trained_trial(const Promise& promise, bool can_be_exact) {
    // An FFT may transform two real signals as one complex one, and so leak errors into one that is empty.
    if (!can_be_exact)
        return {promise.algorithm == algorithms::fft ? partly_pruned : pruned, Trial::Kind::hard};
    const bool is_direct = promise.algorithm == algorithms::direct;
    if (promise.accumulate == Precision::f16)
        return {is_direct ? trained_short : trained_sparse, Trial::Kind::exact};
    return {is_direct ? trained : trained_f2, Trial::Kind::exact};
}

}  // namespace

std::vector<Trial> Convolution::trials(const Case& problem, const Promise& promise) const {
    using enum Trial::Kind;
    const ConvShape shape = ConvShape::of(problem);
    const bool is_direct = promise.algorithm == algorithms::direct;
    const bool can_be_exact =
        is_direct || (promise.algorithm == algorithms::winograd_f2 && shape.suits_winograd());
    const bool sums_in_f16 = promise.accumulate == Precision::f16;

    std::vector<Trial> chosen;
    if (!can_be_exact) {
        // With one product to an output, even the loosest bound is below it.
        add_series(chosen, {sparse, hard}, series_length(problem, sparse));
    } else if (sums_in_f16) {
        const char* series = is_direct ? short_sums : sparse_exact;
        add_series(chosen, {series, exact}, series_length(problem, series));
    } else if (problem.dtype == DType::f32 && promise.accumulate == Precision::f32) {
        chosen.push_back({wide_integers, exact});
        if (shape.c == 1) chosen.push_back({wide_weights, exact});
        if (is_small(problem)) chosen.push_back({is_direct ? bits_20 : bits_17, exact});
    } else {
        chosen.push_back({integers, exact});
        if (is_small(problem) && shape.channels_per_group() > 1) chosen.push_back({outliers, exact});
    }
    if (is_small(problem)) chosen.push_back(trained_trial(promise, can_be_exact));
    if (is_small(problem) && !sums_in_f16) chosen.push_back({positive, hard});
    chosen.push_back({real_values, real});
    return chosen;
}

Tensors Convolution::make_inputs(const Case& problem, const Trial& trial, Noise noise) const {
    if (trial.name == real_values) return real_inputs(problem, noise);
    if (trial.name == positive) return positive_inputs(problem, noise);
    if (trial.name == pruned || trial.name == partly_pruned) {
        Tensors inputs = real_inputs(problem, noise);
        prune_conv_inputs(problem, trial.name == pruned, inputs, noise);
        return inputs;
    }
    const auto [series, number] = place_in_series(trial);
    IntegerRecipe recipe = recipe_of(problem, series);
    recipe.trials = series_length(problem, series);
    recipe.trial = number;
    Tensors inputs = conv_integer_inputs(problem, recipe, noise);
    if (series.starts_with(trained)) {
        prune_conv_inputs(problem, true, inputs, noise);
        // F(2,3) adds up 4 inputs, and 16 such products.
        const int headroom = series == trained_f2 || series == trained_sparse ? 4 : 0;
        enlarge_conv_inputs(problem, recipe.accumulator == DType::f16 ? DType::f16 : problem.dtype, headroom,
                            inputs, noise);
    }
    return inputs;
}

}  // namespace nnbench
