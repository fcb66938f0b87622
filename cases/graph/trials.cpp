#include "cases/graph/trials.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <ranges>

#include "cases/capacity.hpp"
#include "cases/graph/data.hpp"
#include "cases/graph/threshold_data.hpp"
#include "harness/core/error.hpp"
#include "references/graph/reference.hpp"

namespace nnbench::graph {
namespace {

struct NamedPattern {
    std::string_view name;
    DataPattern pattern;
    bool is_for_large_cases = false;
    ThresholdGoal goal;
};

constexpr std::array hard_data{
    NamedPattern{"ends", DataPattern::ends, true},
    NamedPattern{"peaks", DataPattern::peaks},
    NamedPattern{"tails", DataPattern::tails},
    NamedPattern{"sparse", DataPattern::sparse, true},
    NamedPattern{"positive", DataPattern::positive},
    NamedPattern{"wide", DataPattern::wide, true},
    NamedPattern{"tiny", DataPattern::tiny},
    NamedPattern{"large-mean", DataPattern::large_mean},
    NamedPattern{"ties", DataPattern::ties},
    NamedPattern{"negative", DataPattern::negative, true},
    NamedPattern{"mixed-signs", DataPattern::mixed_signs},
    NamedPattern{"above-thresholds", DataPattern::thresholds, true, {ThresholdSide::above}},
    NamedPattern{"below-thresholds", DataPattern::thresholds, true, {ThresholdSide::below}},
    NamedPattern{"within-thresholds", DataPattern::thresholds, true, {ThresholdSide::within}},
    NamedPattern{"all-above-thresholds", DataPattern::thresholds, false, {ThresholdSide::above, true}},
    NamedPattern{"all-below-thresholds", DataPattern::thresholds, false, {ThresholdSide::below, true}},
    NamedPattern{"all-within-thresholds", DataPattern::thresholds, false, {ThresholdSide::within, true}},
    NamedPattern{"large-integers", DataPattern::large_integers, true}};

/// Whether the graph has what the pattern is meant to try.
bool suits(const NamedPattern& named, const Signature& signature, const Instance& instance,
           const Case& problem) {
    const auto has_input = [&](const auto& is_such) {
        return std::ranges::any_of(std::views::zip(signature.graph.inputs, instance.uses, problem.tensors),
                                   [&](const auto& input) { return std::apply(is_such, input); });
    };
    switch (named.pattern) {
        case DataPattern::sparse:
            return instance.longest_sum > 256;
        case DataPattern::ends:
        case DataPattern::peaks:
        case DataPattern::tails:
            return instance.longest_sum > 1;
        case DataPattern::thresholds:
            return instance.threshold_sides.contains(named.goal.side);
        case DataPattern::negative:
        case DataPattern::mixed_signs:
            return has_input([](const Port& /*port*/, const InputUse& use, const TensorSpec& spec) {
                return use.divides && !use.must_be_positive && spec.range == InputRange{};
            });
        case DataPattern::large_integers:
            return has_input([](const Port& port, const InputUse& /*use*/, const TensorSpec& spec) {
                return is_integer(spec.dtype) && !port.stored && std::isinf(spec.range.high - spec.range.low);
            });
        default:
            return true;
    }
}

/// Each trial evaluates the graph at least twice. Numerics fail on a small case as they do on a large one.
bool is_dear(const Instance& instance) {
    return instance.largest_tensor > Index{1} << 22 || instance.product_flops > 0x1p31;
}

/// The data of an exact trial in the last resort.
Tensors nearest_to_zero(const Signature& signature, const Instance& instance, const Case& problem) {
    return draw_integers(signature, instance, problem, {.density = 0}, Noise(0));
}

bool is_exact_in(const Capacity& capacity, const Peaks& reached) {
    return reached.result <=
               static_cast<double>(intersection(capacity.factors, capacity.results).integer_range()) &&
           reached.partial_sum <= static_cast<double>(capacity.sums.integer_range());
}

Tensors exact_inputs(const Signature& signature, const Instance& instance, const Case& problem,
                     const Capacity& capacity, Noise noise) {
    std::vector<IntegerRecipe> recipes{{7, 7}, {2, 2}, {1, 1}};
    // More bits than TF32 and f16 keep.
    if (capacity.factors.holds(format_of(DType::f32)))
        recipes.insert(recipes.begin(), {{8191, 3}, {8191, 1, 0.125}});
    for (Index rarity = 4; rarity < 16 * instance.largest_tensor; rarity *= 4)
        recipes.push_back({.density = 1 / static_cast<double>(rarity)});
    for (const IntegerRecipe& recipe : recipes) {
        Tensors inputs = draw_integers(signature, instance, problem, recipe, noise);
        if (is_exact_in(capacity, peaks(instance, problem, inputs))) return inputs;
    }
    return nearest_to_zero(signature, instance, problem);
}

/// The peaks as a share of what the kernel's formats have room for.
double excess_of(const Peaks& reached, const Capacity& capacity) {
    // Room for a timed run's other signs, and for the squares inside a norm.
    const double result_limit = std::min(capacity.throughout().largest / 8, 0x1p50);
    return std::max(reached.result / result_limit, reached.partial_sum / (capacity.sums.largest / 4));
}

/// As large as leaves every integer in 32 bits, which is what a kernel may hold them in.
std::optional<Tensors> large_integers(const Signature& signature, const Instance& instance,
                                      const Case& problem, const Capacity& capacity, Noise noise) {
    for (const double scale : {0x1p28, 0x1p26, 0x1p19, 0x1p12, 0x1p9, 0x1p6, 0x1p3}) {
        Tensors inputs = draw_reals(signature, instance, problem, DataPattern::large_integers, scale, noise);
        try {
            const Peaks reached = peaks(instance, problem, inputs);
            if (reached.integer < 0x1p31 && excess_of(reached, capacity) <= 1) return inputs;
        } catch (const RequestError&) {
            continue;  // An index that is computed from them is out of range.
        }
    }
    return std::nullopt;
}

/// The pattern at the largest scale at which nothing overflows or is NaN, if there is one.
std::optional<Tensors> fitted_reals(const Signature& signature, const Instance& instance, const Case& problem,
                                    const Capacity& capacity, DataPattern pattern, Noise noise) {
    if (pattern == DataPattern::large_integers)
        return large_integers(signature, instance, problem, capacity, noise);
    const double first_scale =
        capacity.has_narrow_sums() && (pattern == DataPattern::wide || pattern == DataPattern::large_mean)
            ? 0x1p-4
            : 1;
    std::optional<Tensors> larger;
    double larger_excess = HUGE_VAL;
    for (const double scale : {1.0, 0x1p-1, 0x1p-2, 0x1p-4, 0x1p-6, 0x1p-9, 0x1p-12}) {
        Tensors inputs = draw_reals(signature, instance, problem, pattern, first_scale * scale, noise);
        const double excess = excess_of(peaks(instance, problem, inputs), capacity);
        if (excess <= 1) return inputs;
        // The peak is a constant of the graph, such as a mask's −10⁹.
        if (std::isfinite(larger_excess) && std::abs(excess / larger_excess - 1) < 0.01) return larger;
        larger = std::move(inputs);
        larger_excess = excess;
    }
    return std::nullopt;
}

}  // namespace

bool Trials::can_be_exact(const Instance& instance, const Case& problem, const Trial& trial) const {
    const Capacity capacity = Capacity::of(problem, trial);
    const auto holds_integer = [&](const TensorSpec& spec) {
        const auto largest = static_cast<double>(capacity.factors.integer_range());
        return is_integer(spec.dtype) ||
               std::max(std::ceil(spec.range.low), -largest) <= std::min(spec.range.high, largest);
    };
    if (!instance.keeps_integers || !std::ranges::all_of(problem.tensors, holds_integer)) return false;
    const std::string key = problem.specification() + trial.name;
    if (const std::scoped_lock lock(mutex_); can_be_exact_.contains(key)) return can_be_exact_.at(key);
    const bool is_exact =
        is_exact_in(capacity, peaks(instance, problem, nearest_to_zero(signature_, instance, problem)));
    const std::scoped_lock lock(mutex_);
    return can_be_exact_[key] = is_exact;
}

std::vector<Trial> Trials::list(const Case& problem, const Promise& promise) const {
    const Instance instance = signature_.bind(signature_.sizes_of(problem));
    std::vector<Trial> trials;
    const Trial exact = trial_for(problem, Capacity::of(problem, promise), {"integers", Trial::Kind::exact});
    if (promise.algorithm.is_direct() && !is_dear(instance) && can_be_exact(instance, problem, exact))
        trials.push_back(exact);

    const Capacity capacity = Capacity::of(problem, without_tf32_factors(promise));
    for (const NamedPattern& named : hard_data) {
        if (is_dear(instance) && !named.is_for_large_cases) continue;
        if (!suits(named, signature_, instance, problem)) continue;
        trials.push_back(trial_for(problem, capacity, {std::string(named.name), Trial::Kind::hard}));
    }
    trials.push_back(trial_for(problem, capacity, {"real", Trial::Kind::real}));
    return trials;
}

Tensors Trials::make_inputs(const Case& problem, const Trial& trial, Noise noise) const {
    const Instance instance = signature_.bind(signature_.sizes_of(problem));
    const Capacity capacity = Capacity::of(problem, trial);
    if (trial.kind == Trial::Kind::exact) return exact_inputs(signature_, instance, problem, capacity, noise);

    std::vector patterns{DataPattern::real, DataPattern::positive};
    const auto* hard = std::ranges::find(hard_data, plain_name(trial.name), &NamedPattern::name);
    if (hard != hard_data.end() && hard->pattern == DataPattern::thresholds) {
        if (auto inputs = draw_past_thresholds(signature_, instance, problem, capacity, hard->goal, noise))
            return *std::move(inputs);
    } else if (hard != hard_data.end()) {
        patterns.insert(patterns.begin(), hard->pattern);
    }
    for (const DataPattern pattern : patterns) {
        if (auto inputs = fitted_reals(signature_, instance, problem, capacity, pattern, noise))
            return *std::move(inputs);
    }
    // Some element is NaN or infinite whatever the data, as in a row that is all masked.
    return draw_reals(signature_, instance, problem, DataPattern::real, 1, noise);
}

}  // namespace nnbench::graph
