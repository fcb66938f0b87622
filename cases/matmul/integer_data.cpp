#include "cases/matmul/integer_data.hpp"

#include <algorithm>
#include <utility>

#include "cases/random_values.hpp"
#include "cases/trial_series.hpp"
#include "references/matmul/shape.hpp"

namespace nnbench::matmul {
namespace {

constexpr Index largest_integer_bias = 15;

/// A pair of TF32 holds 20 bits, and a pair of bf16 does not.
Index widest_integer(const Capacity& capacity) {
    return std::min({capacity.factors.integer_range(), capacity.results.integer_range() / 4, Index{1} << 20});
}

struct IntegerSizes {
    Index dense = 1;  ///< The largest magnitude in each factor.
    Index thinned = 1;
    Index terms = 1;  ///< That a sum has room for.
};

/// The largest values that leave room for every term; failing that, the most terms.
IntegerSizes integer_sizes(const Capacity& capacity, EndTerms ends, Index k) {
    const Index share = ends == EndTerms::ordinary ? 1 : 2;
    const auto room = [&](Index product) {
        const auto range = [&](const NumberFormat& format) {
            return format.integer_range() / share - largest_integer_bias;
        };
        return std::min(range(capacity.sums) / product, exact_terms(range(capacity.results), product));
    };
    for (const auto& [dense, thinned] :
         {std::pair<Index, Index>{7, 7}, {7, 3}, {3, 3}, {3, 2}, {2, 2}, {2, 1}}) {
        if (room(dense * thinned) >= k) return {dense, thinned, k};
    }
    return {.terms = room(1)};
}

}  // namespace

bool suits(EndTerms ends, const Case& problem, const Capacity& capacity) {
    switch (ends) {
        case EndTerms::ordinary:
            return true;
        case EndTerms::wide:
            return widest_integer(capacity) > format_of(DType::bf16).integer_range();
        case EndTerms::outliers:
            return problem.size("k") > 1 && capacity.sums.holds(format_of(DType::f32));
    }
    std::unreachable();
}

Index integer_trials(const Case& problem, const Capacity& capacity) {
    const Shape shape = Shape::of(problem);
    const Index hands = Deal::hands_for(shape.k, integer_sizes(capacity, EndTerms::ordinary, shape.k).terms);
    return ceil_div(hands, std::max(shape.m, shape.n));
}

Tensors integer_inputs(const Case& problem, const Capacity& capacity, EndTerms ends, Noise noise,
                       Index number, Index trials) {
    const Shape shape = Shape::of(problem);
    const IntegerSizes sizes = integer_sizes(capacity, ends, shape.k);
    const Index widest = widest_integer(capacity);
    const Index thinned_lines = std::max(shape.m, shape.n);
    const Index hands = std::min(thinned_lines * trials, ceil_div(shape.k, sizes.terms));
    const Deal deal(shape.k, hands, sizes.terms);

    Tensors inputs = allocate_inputs(problem);
    for (const bool is_a : {true, false}) {
        const Operand operand = is_a ? shape.a() : shape.b();
        const bool is_thinned = is_a == (shape.m > shape.n);
        const Noise stream = noise.stream(is_a ? "a" : "b");
        const auto end_term = [&](Index index, const Operand::Place& at) -> Index {
            if (ends == EndTerms::outliers) {
                const Index value = signed_integer(stream, operand.index(at.batch, at.line, 0), 130, 160) * 2;
                return is_a && at.term > 0 ? -value : value;
            }
            if (is_a != (at.term == 0)) return signed_integer(stream, index, 1, 1);
            const Index half = signed_integer(stream, index, widest / 4, widest / 2 - 1);
            return 2 * half + (half < 0 ? -1 : 1);
        };
        inputs.at(is_a ? "a" : "b").generate([&](Index index) -> Index {
            if (ends != EndTerms::ordinary || (is_thinned && sizes.terms < shape.k)) {
                const Operand::Place at = operand.place(index);
                if (ends != EndTerms::ordinary && (at.term == 0 || at.term == shape.k - 1))
                    return end_term(index, at);
                const Index hand = (number * thinned_lines + at.batch + at.line) % hands;
                if (is_thinned && deal.number(hand, at.term) < 0) return 0;
            }
            return signed_integer(stream, index, 1, is_thinned ? sizes.thinned : sizes.dense);
        });
    }
    if (shape.bias) {
        inputs.at("bias").generate([stream = noise.stream("bias")](Index index) {
            return signed_integer(stream, index, 1, largest_integer_bias);
        });
    }
    return inputs;
}

}  // namespace nnbench::matmul
