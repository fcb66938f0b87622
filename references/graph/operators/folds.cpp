#include "references/graph/operators/folds.hpp"

#include "references/rules/reduction.hpp"

namespace nnbench::graph {
namespace {

class Fold : public Operator {
public:
    Fold(const Traits& traits, Grouping grouping, Combine combine)
        : Operator(traits), grouping_(std::move(grouping)), combine_(combine) {}

    [[nodiscard]] Array values(Arguments arguments) const override {
        return grouping_.fold(arguments[0].values, combine_);
    }

protected:
    /// Of `term(element)`.
    template <typename Term>
    [[nodiscard]] Array fold_of(const Argument& x, const Term& term) const {
        return grouping_.fold(generate(x.size(), [&](Index at) { return term(x[at]); }), combine_);
    }

private:
    Grouping grouping_;
    Combine combine_;
};

class Sum : public Fold {
public:
    using Fold::Fold;

    [[nodiscard]] Array errors(Arguments arguments, Numbers values,
                               const Arithmetic& arithmetic) const override {
        const Array carried = fold_of(arguments[0], [](const rules::Bounded<>& x) { return x.error; });
        const Array magnitudes = partial_sums(arguments);
        const Array terms =
            fold_of(arguments[0], [](const rules::Bounded<>& x) { return x.reach() > 0 ? 1.0 : 0.0; });
        return generate(std::ssize(values), [&](Index at) {
            const rules::Reduction rule(arithmetic.accumulator, static_cast<Index>(terms[at]),
                                        longest_serial_sum);
            return rule.sum<double>({values[at], carried[at]}, magnitudes[at]).error;
        });
    }

    [[nodiscard]] Array independent_errors(Arguments arguments, Numbers values) const override {
        const Array squares =
            fold_of(arguments[0], [](const rules::Bounded<>& x) { return x.error * x.error; });
        return generate(std::ssize(values), [&](Index at) { return std::sqrt(squares[at]); });
    }

    [[nodiscard]] Array partial_sums(Arguments arguments) const override {
        return fold_of(arguments[0], [](const rules::Bounded<>& x) { return x.reach(); });
    }
};

class Product : public Fold {
public:
    using Fold::Fold;

    [[nodiscard]] Array errors(Arguments arguments, Numbers values,
                               const Arithmetic& arithmetic) const override {
        const Array reaches = fold_of(arguments[0], [](const rules::Bounded<>& x) { return x.reach(); });
        // The factors below 1 may come first and be flushed, so what is lost is multiplied by the others.
        const Array gains =
            fold_of(arguments[0], [](const rules::Bounded<>& x) { return std::max(x.reach(), 1.0); });
        const Array smallest = fold_of(arguments[0], [](const rules::Bounded<>& x) {
            return std::min(std::max(std::abs(x.value) - x.error, 0.0), 1.0);
        });
        const NumberFormat& format = arithmetic.accumulator;
        const double growth = std::exp(static_cast<double>(traits().terms) * format.step());
        return generate(std::ssize(values), [&](Index at) {
            const double flushed =
                smallest[at] < format.smallest_normal ? format.smallest_normal * gains[at] : 0;
            return reaches[at] * growth - std::abs(values[at]) + std::min(flushed, reaches[at]);
        });
    }
};

/// Any element may be the extreme one if its error lets it.
class Extreme : public Fold {
public:
    using Fold::Fold;

    [[nodiscard]] Array errors(Arguments arguments, Numbers values, const Arithmetic&) const override {
        const Array highest =
            fold_of(arguments[0], [](const rules::Bounded<>& x) { return x.value + x.error; });
        const Array lowest =
            fold_of(arguments[0], [](const rules::Bounded<>& x) { return x.value - x.error; });
        return generate(std::ssize(values), [&](Index at) {
            return std::max(highest[at] - values[at], values[at] - lowest[at]);
        });
    }
};

}  // namespace

Operand fold(Lowering& lowering, const Operand& x, const Grouping& grouping, Combine combine) {
    Traits traits{.keeps_positive = true, .other_flops = grouping.flops};
    std::shared_ptr<const Operator> computes;
    if (combine == Combine::sum) {
        traits.keeps_integers = traits.mixes = true;
        traits.terms = grouping.terms;
        computes = std::make_shared<Sum>(traits, grouping, combine);
    } else if (combine == Combine::product) {
        traits.terms = grouping.terms;
        computes = std::make_shared<Product>(traits, grouping, combine);
    } else {
        traits.kind = Traits::Kind::selects;
        traits.keeps_integers = true;
        computes = std::make_shared<Extreme>(traits, grouping, combine);
    }
    return lowering.emit(computes, {x}, grouping.shape, x.element);
}

}  // namespace nnbench::graph
