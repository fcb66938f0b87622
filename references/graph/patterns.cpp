#include "references/graph/patterns.hpp"

#include <algorithm>
#include <array>

#include "references/graph/operators/norms.hpp"
#include "references/graph/operators/reductions.hpp"
#include "references/graph/operators/softmax.hpp"

namespace nnbench::graph {
namespace {

bool is_same(const Operand& one, const Operand& other) {
    return one.step == other.step && one.shape == other.shape;
}

std::optional<double> scalar_of(const Operand& operand) {
    return operand.known && operand.count() == 1 ? std::optional(operand.known->front()) : std::nullopt;
}

}  // namespace

Operands Patterns::lower(Lowering& lowering, const Lower& plain) {
    constexpr std::array<std::string_view, 13> parts{
        "Add",  "Sub",        "Mul",     "Div",       "Pow",       "Exp",       "Log",
        "Sqrt", "Reciprocal", "Softmax", "ReduceMax", "ReduceSum", "ReduceMean"};
    const std::string& type = lowering.node().type;
    if (type == "BatchNormalization" && has_own_statistics(lowering))
        return {normalise_batch(lowering, {.mean = 1, .variance = 4, .rstd = 1})};
    if (!std::ranges::contains(parts, type) || !is_floating(lowering.input(0).element))
        return plain(lowering);

    const std::optional<Operand> whole = match(lowering);
    Operands outputs = whole ? Operands{reshape(*whole, lowering.output().shape)} : plain(lowering);
    Origin made{type, {lowering.input(0)}, outputs.front().shape};
    if (type.starts_with("Reduce")) {
        made.axes = reduced_axes(lowering);
    } else if (type == "Softmax") {
        made.axes = softmax_axes(lowering);
    } else {
        made.operands = lowering.inputs();
    }
    origins_.try_emplace(outputs.front().step, std::move(made));
    return outputs;
}

const Patterns::Origin* Patterns::origin(const Operand& value, std::string_view type) const {
    const auto found = origins_.find(value.step);
    const bool fits =
        found != origins_.end() && found->second.type == type && found->second.shape == value.shape;
    return fits ? &found->second : nullptr;
}

std::optional<Patterns::Reduced> Patterns::reduced(const Operand& value, std::string_view type) const {
    const auto found = origins_.find(value.step);
    if (found == origins_.end() || found->second.type != type) return std::nullopt;
    const Reduced reduction{found->second.operands.front(), found->second.axes};
    // A scalar broadcasts as well as the axes that it has lost.
    const bool is_aligned = value.shape == collapsed(reduction.x.shape, reduction.axes) ||
                            (value.count() == 1 && value.rank() <= reduction.x.rank());
    return is_aligned ? std::optional(reduction) : std::nullopt;
}

std::optional<Operand> Patterns::before_subtracting(const Operand& value, std::string_view type,
                                                    const Axes& axes) const {
    const Origin* difference = origin(value, "Sub");
    if (difference == nullptr) return std::nullopt;
    const auto reduction = reduced(difference->operands[1], type);
    if (!reduction || reduction->axes != axes || !is_same(reduction->x, difference->operands[0]))
        return std::nullopt;
    return reduction->x;
}

std::optional<Patterns::Reduced> Patterns::summed_exponents(const Operand& value) const {
    const auto sum = reduced(value, "ReduceSum");
    const Origin* powers = sum ? origin(sum->x, "Exp") : nullptr;
    if (!sum || powers == nullptr) return std::nullopt;
    return Reduced{powers->operands[0], sum->axes};
}

std::optional<Operand> Patterns::under_reciprocal_root(const Operand& value) const {
    if (const Origin* power = origin(value, "Pow"); power != nullptr && scalar_of(power->operands[1]) == -0.5)
        return power->operands[0];
    const Origin* root = nullptr;
    if (const Origin* reciprocal = origin(value, "Reciprocal"))
        root = origin(reciprocal->operands[0], "Sqrt");
    if (const Origin* ratio = origin(value, "Div"); ratio != nullptr && scalar_of(ratio->operands[0]) == 1)
        root = origin(ratio->operands[1], "Sqrt");
    return root == nullptr ? std::nullopt : std::optional(root->operands[0]);
}

std::optional<Operand> Patterns::squared(const Operand& value) const {
    if (const Origin* power = origin(value, "Pow"); power != nullptr && scalar_of(power->operands[1]) == 2)
        return power->operands[0];
    const Origin* product = origin(value, "Mul");
    if (product == nullptr || !is_same(product->operands[0], product->operands[1])) return std::nullopt;
    return product->operands[0];
}

bool Patterns::has_own_statistics(const Lowering& lowering) const {
    const Operand& x = lowering.input(0);
    if (x.rank() < 2 || lowering.node().outputs.size() > 1) return false;
    const Axes axes = batch_axes(x);
    const auto averaged = [&](const Operand& statistic) -> std::optional<Operand> {
        if (statistic.count() != x.shape[1]) return std::nullopt;
        const auto mean = reduced(reshape(statistic, collapsed(x.shape, axes)), "ReduceMean");
        return mean && mean->axes == axes ? std::optional(mean->x) : std::nullopt;
    };
    const auto is_x = [&](const std::optional<Operand>& value) { return value && is_same(*value, x); };
    const auto deviation =
        averaged(lowering.input(4)).and_then([&](const Operand& each) { return squared(each); });
    return is_x(averaged(lowering.input(3))) && deviation &&
           is_x(before_subtracting(*deviation, "ReduceMean", axes));
}

std::optional<Operand> Patterns::match(Lowering& lowering) {
    const std::string& type = lowering.node().type;
    // The exponents, if `numerator` / `denominator` is a softmax.
    const auto softmax_exponents = [&](const Operand& numerator, const Operand& denominator) {
        const Origin* powers = origin(numerator, "Exp");
        auto exponents = summed_exponents(denominator);
        return powers != nullptr && exponents && is_same(exponents->x, powers->operands[0]) ? exponents
                                                                                            : std::nullopt;
    };
    if (type == "Div") {
        if (const auto exponents = softmax_exponents(lowering.input(0), lowering.input(1)))
            return whole_softmax(lowering, *exponents, false);
        if (const Origin* root = origin(lowering.input(1), "Sqrt"))
            return match_norm(lowering, lowering.input(0), root->operands[0]);
    } else if (type == "Mul") {
        for (const Index side : {0, 1}) {
            if (const auto radicand = under_reciprocal_root(lowering.input(side)))
                return match_norm(lowering, lowering.input(1 - side), *radicand);
        }
    } else if (type == "Log") {
        if (const Origin* whole = origin(lowering.input(0), "Softmax"))
            return softmax(lowering, whole->operands[0], whole->axes, SoftmaxResult::logarithms,
                           Spelling::shifted);
        if (const Origin* ratio = origin(lowering.input(0), "Div")) {
            if (const auto exponents = softmax_exponents(ratio->operands[0], ratio->operands[1]))
                return whole_softmax(lowering, *exponents, true);
        }
    } else if (const Origin* logarithm = type == "Sub" ? origin(lowering.input(1), "Log") : nullptr) {
        const auto exponents = summed_exponents(logarithm->operands[0]);
        if (exponents && is_same(exponents->x, lowering.input(0)))
            return whole_softmax(lowering, *exponents, true);
    }
    return std::nullopt;
}

Operand Patterns::whole_softmax(Lowering& lowering, const Reduced& exponents, bool is_log) const {
    const auto x = before_subtracting(exponents.x, "ReduceMax", exponents.axes);
    return softmax(lowering, x.value_or(exponents.x), exponents.axes,
                   is_log ? SoftmaxResult::logarithms : SoftmaxResult::probabilities,
                   x ? Spelling::shifted : Spelling::unshifted);
}

std::optional<Operand> Patterns::match_norm(Lowering& lowering, const Operand& deviation,
                                            Operand radicand) const {
    double epsilon = 0;
    if (const Origin* sum = origin(radicand, "Add")) {
        const Index side = scalar_of(sum->operands[1]) ? 1 : 0;
        epsilon = scalar_of(sum->operands[side]).value_or(-1);
        radicand = sum->operands[1 - side];
    }
    const auto mean = reduced(radicand, "ReduceMean");
    if (!(epsilon >= 0) || !mean) return std::nullopt;
    const auto base = squared(mean->x);
    if (!base || base->shape != deviation.shape) return std::nullopt;

    // The square, its mean and the sum with epsilon are nodes, as are the root and its reciprocal.
    Normalisation norm{.axes = mean->axes,
                       .epsilon = epsilon,
                       .roundings = {.variance = 3, .rstd = 2, .stores_squares = true}};
    const auto x = before_subtracting(deviation, "ReduceMean", mean->axes);
    const auto squared_x = before_subtracting(*base, "ReduceMean", mean->axes);
    if (x && squared_x && is_same(*x, *squared_x)) {
        norm.is_centred = true;
        norm.roundings.mean = norm.roundings.deviation = 1;
        return normalise(lowering, *x, norm);
    }
    if (!is_same(deviation, *base)) return std::nullopt;
    return normalise(lowering, deviation, norm);
}

}  // namespace nnbench::graph
