#include "cases/matmul/trials.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "cases/matmul/integer_data.hpp"
#include "cases/random_values.hpp"
#include "cases/trial_series.hpp"
#include "references/matmul/shape.hpp"

namespace nnbench::matmul {
namespace {

constexpr const char* integers = "integers";
constexpr const char* wide_integers = "wide-integers";
constexpr const char* outliers = "outliers";
constexpr const char* trained = "trained";
constexpr const char* positive = "positive";
constexpr const char* activation_range = "activation-range";
constexpr const char* real_values = "real";

Index series_length(const Case& problem, const Capacity& capacity) {
    return std::min<Index>(integer_trials(problem, capacity), is_small_product(problem) ? 16 : 2);
}

/// Magnitudes from 1/8 to 1, so that every product counts, and b scaled so that the sums lie where
/// activations bend. The mean of b shrinks with k, so that the mean of c stays near its deviation.
Tensors real_inputs(const Case& problem, Noise noise) {
    const double root = std::sqrt(problem.value("k"));
    Tensors inputs = allocate_inputs(problem);
    for (auto& [name, tensor] : inputs) {
        const double positive_share = name == "b" ? 0.5 + std::min(0.2, 1 / root) : 0.7;
        const double scale = name == "b" ? std::max(4 / root, 0x1p-10) : 1;
        tensor.generate([=, stream = noise.stream(name)](Index index) {
            return scale * signed_value(stream, index, positive_share);
        });
    }
    return inputs;
}

/// Nothing cancels, so rounding errors pile up. Where the formats allow it, b is below the range of f16, and
/// a, the bias and the sums are above it.
Tensors positive_inputs(const Case& problem, const Capacity& capacity, Noise noise) {
    const double a_scale = has_wide_range(capacity.factors) ? 0x1p20 : 1;
    const double c_scale =
        has_wide_range(capacity.throughout()) && Shape::of(problem).keeps_integers() ? 0x1p20 : 1;
    const double product = std::min(1.0, 256 / problem.value("k"));
    Tensors inputs = allocate_inputs(problem);
    for (auto& [name, tensor] : inputs) {
        const double scale = name == "a" ? a_scale * c_scale : name == "b" ? product / a_scale : c_scale;
        tensor.generate([scale, stream = noise.stream(name)](Index index) {
            return scale * stream.uniform(index, 0.5, 1.5);
        });
    }
    return inputs;
}

/// Each row of a picks one term, so that every k has exact arguments both where the activations differ and
/// where their exponentials overflow.
Tensors activation_inputs(const Case& problem, Noise noise) {
    static constexpr std::array<double, 16> arguments{-3, 3,   -2,  -4,   1,   -1,   2, -5,
                                                      12, -12, 100, -100, 240, -240, 0, -3};
    const Shape shape = Shape::of(problem);
    Tensors inputs = allocate_inputs(problem);
    inputs.at("a").generate([&, stream = noise.stream("a")](Index index) {
        const auto [batch, row, term] = shape.a().place(index);
        return term != stream.integer(batch * shape.m + row, 0, shape.k - 1) ? 0 : row % 5 == 4 ? 64 : 1;
    });
    inputs.at("b").generate([&](Index index) {
        const auto [batch, column, term] = shape.b().place(index);
        return arguments.at((batch + column + term) % arguments.size());
    });
    if (shape.bias) inputs.at("bias").generate([](Index column) { return column % 3 == 2 ? 1 : 0; });
    return inputs;
}

/// Integers as a trained model has them: rows of padding, pruned columns, dead and rectified terms, and terms
/// that are massive in one factor and tiny in the other.
Tensors trained_inputs(const Case& problem, const Capacity& capacity, Noise noise) {
    // Their number is prime, so that each meets every lane.
    enum class TermPart { massive_a, dead, massive_b, unused, rectified, count = 7 };
    const Shape shape = Shape::of(problem);
    // Only an exact trial could tell such terms from their rounding errors.
    const double large = shape.keeps_integers() ? power_of_two_in(capacity.factors.largest / 7) : 1;
    const Index turn = noise.stream("parts").integer(0, 0, 6);
    Tensors inputs = integer_inputs(problem, capacity, EndTerms::ordinary, noise);
    for (const bool is_a : {true, false}) {
        const Operand operand = is_a ? shape.a() : shape.b();
        HostTensor& tensor = inputs.at(is_a ? "a" : "b");
        tensor.generate([&](Index index) {
            const Operand::Place at = operand.place(index);
            const auto part = static_cast<TermPart>((at.term + turn) % static_cast<Index>(TermPart::count));
            const double value = tensor[index];
            const bool is_empty =
                (at.line + turn) % 7 == (is_a ? 1 : 2) || at.line >= operand.lines - operand.lines / 3;
            // A product with zero keeps the sign, as a mask does.
            if (is_empty || part == (is_a ? TermPart::dead : TermPart::unused) ||
                (is_a && part == TermPart::rectified && value < 0))
                return 0 * value;
            if (part != TermPart::massive_a && part != TermPart::massive_b) return value;
            return is_a == (part == TermPart::massive_a) ? value * large : value / large;
        });
    }
    if (shape.bias) {
        HostTensor& bias = inputs.at("bias");
        bias.generate([&](Index column) { return column % 3 == 1 ? 0 : bias[column]; });
    }
    return inputs;
}

}  // namespace

std::vector<Trial> trials(const Case& problem, const Promise& promise) {
    using enum Trial::Kind;
    const Shape shape = Shape::of(problem);
    const Capacity capacity = Capacity::of(problem, promise);
    // Otherwise the sums are still exact, and the bounds allow only for the activation.
    const Trial::Kind integer_kind = shape.keeps_integers() ? exact : hard;
    const auto named = [&](const char* name, Trial::Kind kind) {
        return trial_for(problem, capacity, {name, kind});
    };

    std::vector<Trial> chosen;
    // Wide terms halve the room for the others, which only f32 can spare.
    const bool wide_suffices = !is_small_product(problem) && shape.keeps_integers() &&
                               capacity.throughout() == format_of(DType::f32);
    if (!wide_suffices) add_series(chosen, named(integers, integer_kind), series_length(problem, capacity));
    if (wide_suffices || (is_small_product(problem) && suits(EndTerms::wide, problem, capacity)))
        chosen.push_back(named(wide_integers, integer_kind));
    if (is_small_product(problem)) {
        if (shape.keeps_integers() && suits(EndTerms::outliers, problem, capacity))
            chosen.push_back(named(outliers, exact));
        chosen.push_back(named(trained, integer_kind));
        if (!shape.keeps_integers()) chosen.push_back({activation_range, hard});
        if (capacity.sums == format_of(DType::f32)) chosen.push_back(named(positive, hard));
    }
    chosen.push_back({real_values, real});
    return chosen;
}

Tensors make_inputs(const Case& problem, const Trial& trial, Noise noise) {
    const auto [series, number] = place_in_series(trial);
    const std::string_view name = plain_name(series);
    const Capacity capacity = Capacity::of(problem, trial);
    if (name == real_values) return real_inputs(problem, noise);
    if (name == positive) return positive_inputs(problem, capacity, noise);
    if (name == activation_range) return activation_inputs(problem, noise);
    if (name == trained) return trained_inputs(problem, capacity, noise);
    if (name == wide_integers) return integer_inputs(problem, capacity, EndTerms::wide, noise);
    if (name == outliers) return integer_inputs(problem, capacity, EndTerms::outliers, noise);
    return integer_inputs(problem, capacity, EndTerms::ordinary, noise, number,
                          series_length(problem, capacity));
}

}  // namespace nnbench::matmul
