#include <algorithm>

#include "references/graph/operators/arithmetic.hpp"
#include "references/graph/operators/move.hpp"

namespace nnbench::graph {
namespace {

template <typename Number>
Value list_of(const std::vector<Number>& numbers, Element element) {
    return {{std::ssize(numbers)}, element, std::make_shared<Array>(numbers.begin(), numbers.end())};
}

Operands lower_constant(Lowering& lowering) {
    require(lowering.node().attributes.size() == 1, "it needs exactly one value");
    const auto& [name, attribute] = *lowering.node().attributes.begin();
    if (const auto* tensor = std::get_if<Value>(&attribute)) return {lowering.constant(*tensor)};
    require(!std::holds_alternative<std::string>(attribute), "strings are not supported");
    const auto* reals = std::get_if<std::vector<double>>(&attribute);
    const Operand list = lowering.constant(reals != nullptr ? list_of(*reals, Element::real)
                                                            : list_of(lowering.integers(name), Element::i64));
    return {name.ends_with('s') ? list : reshape(list, {})};
}

Operands lower_filled(Lowering& lowering) {
    const Operand value =
        lowering.has("value")
            ? reshape(lowering.constant(std::get<Value>(lowering.node().attributes.at("value"))), {})
            : lowering.scalar(0, Element::real);
    return {expand(lowering, lowering.rounded(value), lowering.output().shape)};
}

Operands lower_shape(Lowering& lowering) {
    const Operand& x = lowering.input(0);
    const auto clamped = [&](Index axis) {
        return std::clamp<Index>(axis < 0 ? axis + x.rank() : axis, 0, x.rank());
    };
    const Index start = clamped(lowering.integer("start"));
    const Index end = std::max(start, clamped(lowering.integer("end", x.rank())));
    return {lowering.constant(list_of(Shape(x.shape.begin() + start, x.shape.begin() + end), Element::i64))};
}

Operands lower_range(Lowering& lowering) {
    const Operand offsets =
        multiply(lowering, lowering.input(2), lowering.count_up_to(element_count(lowering.output().shape)));
    return {add(lowering, offsets, lowering.input(0))};
}

}  // namespace

void add_constants(LoweringTable& table) {
    table["Constant"] = lower_constant;
    table["ConstantOfShape"] = lower_filled;
    table["Shape"] = lower_shape;
    table["Range"] = lower_range;
    table["Size"] = [](Lowering& lowering) {
        return Operands{lowering.scalar(static_cast<double>(lowering.input(0).count()), Element::i64)};
    };
}

}  // namespace nnbench::graph
