#pragma once

#include "harness/core/reference.hpp"
#include "references/graph/strided.hpp"
#include "references/rules/bounded.hpp"

namespace nnbench::graph {

struct Argument {
    Numbers values;
    Numbers errors;  ///< Empty if it is exact.
    DType dtype = DType::f32;

    rules::Bounded<> operator[](Index at) const { return {values[at], errors.empty() ? 0 : errors[at]}; }
    [[nodiscard]] Index size() const { return std::ssize(values); }
};

using Arguments = std::span<const Argument>;

struct Arithmetic {
    Promise promise;
    NumberFormat accumulator;
    NumberFormat intermediates;
};

/// The other right answers of a selection, and the errors that are left once those are allowed.
struct Kinks {
    std::vector<Alternative> alternatives;
    Array errors;
};

struct Traits {
    enum class Kind {
        computes,
        selects,  ///< It rounds nothing itself, as a maximum.
        moves,    ///< Nor is its result rounded.
    };

    Kind kind = Kind::computes;
    bool keeps_integers = false;
    /// Positive operands give a positive result.
    bool keeps_positive = false;
    /// Each result takes in the errors of many elements. It implements `independent_errors`.
    bool mixes = false;
    bool has_kinks = false;  ///< It implements `kinks`.
    /// Even exact operands may leave it several right answers.
    bool breaks_ties_freely = false;
    bool orders = false;  ///< It tells which of its operands is the larger.
    /// It bends where its first operand is 0, as a rectifier does.
    bool has_threshold_at_zero = false;
    bool rounds_squares = false;  ///< A kernel may store the values that `largest_square` speaks of.
    Index terms = 1;              ///< Of its longest sum.
    double product_flops = 0;
    double other_flops = 0;
};

/// One of the few computations that ONNX's operators are made of, for fixed shapes.
class Operator {
public:
    explicit Operator(const Traits& traits) : traits_(traits) {}
    virtual ~Operator() = default;

    [[nodiscard]] const Traits& traits() const { return traits_; }

    [[nodiscard]] virtual Array values(Arguments arguments) const = 0;
    /// The worst that the arguments' errors and the arithmetic come to, before the result is stored.
    [[nodiscard]] virtual Array errors(Arguments arguments, Numbers values,
                                       const Arithmetic& arithmetic) const = 0;

    /// What the arguments' errors come to if they add in quadrature.
    [[nodiscard]] virtual Array independent_errors(Arguments /*arguments*/, Numbers /*values*/) const {
        return {};
    }
    /// The part of `errors` that moves many results the same way.
    [[nodiscard]] virtual Array shared_errors(Arguments /*arguments*/,
                                              const Arithmetic& /*arithmetic*/) const {
        return {};
    }
    /// Of an addition, its operands in the result's shape.
    [[nodiscard]] virtual std::vector<Array> addends(Arguments /*arguments*/) const { return {}; }
    [[nodiscard]] virtual Kinks kinks(Arguments /*arguments*/) const { return {}; }
    /// Of each sum, at least the largest partial sum in any order.
    [[nodiscard]] virtual Array partial_sums(Arguments /*arguments*/) const { return {}; }
    /// Of those that a norm sums.
    [[nodiscard]] virtual double largest_square(Arguments /*arguments*/) const { return 0; }

private:
    Traits traits_;
};

}  // namespace nnbench::graph
