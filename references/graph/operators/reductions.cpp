#include "references/graph/operators/reductions.hpp"

#include <algorithm>

#include "references/graph/operators/arithmetic.hpp"
#include "references/graph/operators/softmax.hpp"

namespace nnbench::graph {
namespace {

using Reduce = std::function<Operand(Lowering&, const Operand&, const Axes&)>;

Lower reduction(const Reduce& apply) {
    return [apply](Lowering& lowering) {
        return Operands{
            reshape(apply(lowering, lowering.input(0), reduced_axes(lowering)), lowering.output().shape)};
    };
}

Lower reduction(Combine combine) {
    return reduction([combine](Lowering& lowering, const Operand& x, const Axes& axes) {
        return reduce(lowering, x, axes, combine);
    });
}

Operand sum_of_magnitudes(Lowering& lowering, const Operand& x, const Axes& axes) {
    return sum_over(lowering, magnitude(lowering, x), axes);
}

Operand sum_of_squares(Lowering& lowering, const Operand& x, const Axes& axes) {
    return sum_over(lowering, square(lowering, x), axes);
}

Operand length_of(Lowering& lowering, const Operand& x, const Axes& axes) {
    return square_root(lowering, sum_of_squares(lowering, x, axes));
}

Operands lower_unit_length(Lowering& lowering) {
    const Operand& x = lowering.input(0);
    const Axes axes{axis_within(lowering.integer("axis"), x.rank())};
    const Index p = lowering.integer("p");
    require(p == 1 || p == 2, "p must be 1 or 2");
    const Operand length =
        lowering.rounded(p == 1 ? sum_of_magnitudes(lowering, x, axes) : length_of(lowering, x, axes));
    // A row of zeros stays as it is.
    const Operand least = lowering.scalar(format_of(DType::f32).smallest_normal, x.element);
    return {divide(lowering, x, maximum(lowering, length, least))};
}

Lower running(Combine combine) {
    return [combine](Lowering& lowering) {
        const Operand& x = lowering.input(0);
        const auto axis = lowering.known_integers(1);
        require(axis.size() == 1, "it needs one axis");
        const Grouping prefixes =
            by_prefixes(x.shape, axis_within(axis[0], x.rank()), lowering.integer("exclusive") != 0,
                        lowering.integer("reverse") != 0);
        return Operands{fold(lowering, x, prefixes, combine)};
    };
}

}  // namespace

Axes reduced_axes(const Lowering& lowering) {
    const Index rank = lowering.input(0).rank();
    const Axes axes = axes_within(lowering.integers("axes", 1), rank);
    return axes.empty() && lowering.integer("noop_with_empty_axes") == 0 ? axes_between(0, rank) : axes;
}

Operand reduce(Lowering& lowering, const Operand& x, const Axes& axes, Combine combine) {
    std::vector<Window> windows;
    for (const Index axis : axes)
        windows.push_back({.axis = axis, .size = x.shape[axis], .taps = x.shape[axis]});
    const Grouping grouping = by_windows(x.shape, windows);
    require(grouping.terms > 0, "it works along an axis that has no elements");
    return grouping.terms == 1 ? x : fold(lowering, x, grouping, combine);
}

Operand sum_over(Lowering& lowering, const Operand& x, const Axes& axes) {
    return reduce(lowering, x, axes, Combine::sum);
}

Operand mean_over(Lowering& lowering, const Operand& x, const Axes& axes) {
    const Operand sums = sum_over(lowering, x, axes);
    const Index terms = x.count() / std::max<Index>(sums.count(), 1);
    return terms == 1 ? sums
                      : divide(lowering, sums, lowering.scalar(static_cast<double>(terms), Element::i64));
}

void add_reductions(LoweringTable& table) {
    table["ReduceSum"] = reduction(Combine::sum);
    table["ReduceProd"] = reduction(Combine::product);
    table["ReduceMax"] = reduction(Combine::maximum);
    table["ReduceMin"] = reduction(Combine::minimum);
    table["ReduceMean"] = reduction(mean_over);
    table["ReduceL1"] = reduction(sum_of_magnitudes);
    table["ReduceL2"] = reduction(length_of);
    table["ReduceSumSquare"] = reduction(sum_of_squares);
    table["ReduceLogSum"] = reduction([](Lowering& lowering, const Operand& x, const Axes& axes) {
        return logarithm(lowering, lowering.rounded(sum_over(lowering, x, axes)));
    });
    // PyTorch spells it out, and rounds each part.
    table["ReduceLogSumExp"] = reduction([](Lowering& lowering, const Operand& x, const Axes& axes) {
        return softmax(lowering, x, axes, SoftmaxResult::log_sum, Spelling::shifted);
    });
    table["LpNormalization"] = lower_unit_length;
    table["CumSum"] = running(Combine::sum);
    table["CumProd"] = running(Combine::product);
}

}  // namespace nnbench::graph
