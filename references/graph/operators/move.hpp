#pragma once

#include <utility>

#include "references/graph/lowering.hpp"

namespace nnbench::graph {

/// For each element of a result, its position in the data operands, laid end to end. The argument holds the
/// indices, if there are any.
using Sources = std::function<Positions(Numbers indices)>;

Operand rearrange(Lowering& lowering, Operands data, const Shape& shape, Sources sources,
                  const std::optional<Operand>& indices = std::nullopt);
Operand rearrange(Lowering& lowering, const Operand& x, const Strided& view);
Operand transpose(Lowering& lowering, const Operand& x, const std::vector<Index>& order);
Operand concatenate(Lowering& lowering, const Operands& parts, Index axis);
Operand expand(Lowering& lowering, const Operand& x, const Shape& shape);

/// The positions `source_of(coordinates)` for a result of that shape.
template <typename Source>
Positions by_coordinates(const Shape& shape, const Source& source_of) {
    Positions positions(element_count(shape));
    parallel_for(std::ssize(positions), element_grain, [&](Index begin, Index end) {
        Shape at(shape.size());
        for (Index axis = std::ssize(shape) - 1, rest = begin; axis >= 0; rest /= shape[axis--])
            at[axis] = rest % shape[axis];
        for (Index position = begin; position < end; ++position) {
            positions[position] = source_of(std::as_const(at));
            for (Index axis = std::ssize(shape) - 1; axis >= 0 && ++at[axis] == shape[axis]; --axis)
                at[axis] = 0;
        }
    });
    return positions;
}

}  // namespace nnbench::graph
