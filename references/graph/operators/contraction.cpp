#include "references/graph/operators/contraction.hpp"

#include <algorithm>
#include <array>

#include "references/rules/contraction.hpp"

namespace nnbench::graph {
namespace {

class Contraction : public Operator {
public:
    Contraction(const ContractionSize& size, Bilinear products)
        : Operator({.keeps_integers = true,
                    .keeps_positive = true,
                    .mixes = true,
                    .terms = size.terms,
                    .product_flops = size.flops}),
          products_(std::move(products)) {}

    [[nodiscard]] Array values(Arguments arguments) const override {
        return products_(arguments[0].values, arguments[1].values);
    }

    [[nodiscard]] Array errors(Arguments arguments, Numbers values,
                               const Arithmetic& arithmetic) const override {
        const Array left_errors = factor_errors(arguments[0], arithmetic.promise);
        const Array right_errors = factor_errors(arguments[1], arithmetic.promise);
        const std::array<Argument, 2> factors{
            {{arguments[0].values, left_errors}, {arguments[1].values, right_errors}}};
        const Array carried = carry(factors, [](double x) { return x; });
        const Array magnitudes = magnitude_sums(arguments);
        const rules::Contraction rule(arithmetic.promise, arguments[0].dtype, arguments[1].dtype,
                                      traits().terms);
        return generate(std::ssize(values), [&](Index at) {
            const double error = carried.empty() ? 0 : carried[at];
            if (magnitudes[at] + error == 0) return 0.0;
            return rule.dot<double>({values[at], error}, magnitudes[at] + error).error;
        });
    }

    [[nodiscard]] Array independent_errors(Arguments arguments, Numbers values) const override {
        const Array squares = carry(arguments, [](double x) { return x * x; });
        return generate(std::ssize(values),
                        [&](Index at) { return squares.empty() ? 0 : std::sqrt(squares[at]); });
    }

    [[nodiscard]] Array partial_sums(Arguments arguments) const override { return magnitude_sums(arguments); }

private:
    /// A factor that may be subnormal in the format of the products may be flushed. Empty if all are exact.
    static Array factor_errors(const Argument& factor, const Promise& promise) {
        const NumberFormat format = rules::Factor(promise, factor.dtype).format;
        Array errors = generate(factor.size(), [&](Index at) {
            return std::max(factor[at].error, rules::load(format, factor[at].value).error);
        });
        return std::ranges::all_of(errors, [](double error) { return error == 0; }) ? Array{} : errors;
    }

    [[nodiscard]] Array magnitude_sums(Arguments arguments) const {
        const auto magnitudes = [](const Argument& x) {
            return generate(x.size(), [&](Index at) { return std::abs(x.values[at]); });
        };
        return products_(magnitudes(arguments[0]), magnitudes(arguments[1]));
    }

    /// Σ f(error(a)·reach(b)) + Σ f(|a|·error(b)), for an f that keeps products. Empty if both are exact.
    template <typename F>
    [[nodiscard]] Array carry(Arguments arguments, const F& f) const {
        const Argument& left = arguments[0];
        const Argument& right = arguments[1];
        Array sums;
        if (!left.errors.empty()) {
            sums = products_(generate(left.size(), [&](Index at) { return f(left.errors[at]); }),
                             generate(right.size(), [&](Index at) { return f(right[at].reach()); }));
        }
        if (right.errors.empty()) return sums;
        const Array more =
            products_(generate(left.size(), [&](Index at) { return f(std::abs(left.values[at])); }),
                      generate(right.size(), [&](Index at) { return f(right.errors[at]); }));
        return generate(std::ssize(more), [&](Index at) { return more[at] + (sums.empty() ? 0 : sums[at]); });
    }

    Bilinear products_;
};

}  // namespace

Operand contract(Lowering& lowering, const Operand& left, const Operand& right, const ContractionSize& size,
                 Bilinear products) {
    require(size.terms > 0, "its sums have no terms");
    return lowering.emit(std::make_shared<Contraction>(size, std::move(products)), {left, right}, size.shape,
                         left.element);
}

}  // namespace nnbench::graph
