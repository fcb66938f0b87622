#include <algorithm>
#include <cmath>
#include <numeric>

#include <fmt/format.h>

#include "harness/core/error.hpp"
#include "references/graph/operators/move.hpp"

// Nodes that move elements by indices.
namespace nnbench::graph {
namespace {

/// An index may count from the end.
Index checked_index(double index, Index size) {
    if (std::isnan(index) || index < static_cast<double>(-size) || index >= static_cast<double>(size))
        throw RequestError(fmt::format("the index {} lies outside an axis of size {}", index, size));
    return static_cast<Index>(index) + (index < 0 ? size : 0);
}

Operands lower_gather(Lowering& lowering) {
    const Operand& x = lowering.input(0);
    const Operand& indices = lowering.input(1);
    const Index axis = axis_within(lowering.integer("axis"), x.rank());
    const Index size = x.shape[axis];
    lowering.note(indices, {.index_limit = size});
    const Shape flat{element_count(x.shape, 0, axis), indices.count(),
                     element_count(x.shape, axis + 1, x.rank())};
    const auto sources = [=](Numbers chosen) {
        return by_coordinates(flat, [&](const Shape& at) {
            return (at[0] * size + checked_index(chosen[at[1]], size)) * flat[2] + at[2];
        });
    };
    return {rearrange(lowering, {x}, lowering.output().shape, sources, indices)};
}

/// The place in the data that each of the node's indices names, along one axis.
Sources places_along_axis(Lowering& lowering) {
    const Operand& x = lowering.input(0);
    const Operand& indices = lowering.input(1);
    const Index axis = axis_within(lowering.integer("axis"), x.rank());
    require(indices.rank() == x.rank() && std::ranges::equal(collapsed(indices.shape, {axis}),
                                                             collapsed(x.shape, {axis}), std::less_equal()),
            "its indices must have the rank of its data, and be no longer along the other axes");
    lowering.note(indices, {.index_limit = x.shape[axis]});
    Strided view{indices.shape, dense_strides(x.shape)};
    const Index stride = std::exchange(view.strides[axis], 0);
    return [=, size = x.shape[axis]](Numbers chosen) {
        Positions positions = view.positions();
        for (std::size_t at = 0; at < positions.size(); ++at)
            positions[at] += checked_index(chosen[at], size) * stride;
        return positions;
    };
}

/// The places of the slices that the node's indices name by their leading coordinates.
Sources places_of_slices(Lowering& lowering) {
    const Shape from = lowering.input(0).shape;
    const Operand& indices = lowering.input(1);
    const Index shared = lowering.integer("batch_dims");
    require(shared >= 0 && shared < indices.rank() && indices.shape.back() > 0 &&
                shared + indices.shape.back() <= std::ssize(from) &&
                std::equal(from.begin(), from.begin() + shared, indices.shape.begin()),
            "its indices do not fit its data");
    const Index depth = indices.shape.back();
    lowering.note(indices,
                  {.index_limit = *std::min_element(from.begin() + shared, from.begin() + shared + depth)});
    const Shape flat{element_count(from, 0, shared), element_count(indices.shape, shared, indices.rank() - 1),
                     element_count(from, shared + depth, std::ssize(from))};
    return [=](Numbers chosen) {
        return by_coordinates(flat, [&](const Shape& at) {
            Index slice = at[0];
            for (Index axis = 0; axis < depth; ++axis) {
                const Index size = from[shared + axis];
                slice = slice * size + checked_index(chosen[(at[0] * flat[1] + at[1]) * depth + axis], size);
            }
            return slice * flat[2] + at[2];
        });
    };
}

/// `places` are those of the updates.
Operands scatter(Lowering& lowering, const Sources& places, Index place_count) {
    const std::string reduction = lowering.text("reduction");
    require(reduction.empty() || reduction == "none", "a reduction is not supported");
    // Where two updates meet, the result is undefined.
    require(!lowering.follows_inputs(lowering.input(1)),
            "indices that depend on the inputs are not supported");
    const Operand& x = lowering.input(0);
    require(lowering.input(2).count() == place_count, "its updates do not fit its indices");
    const auto sources = [places, count = x.count()](Numbers chosen) {
        Positions positions(count);
        std::iota(positions.begin(), positions.end(), 0);
        Index update = count;
        for (const Index place : places(chosen)) positions[place] = update++;
        return positions;
    };
    return {rearrange(lowering, {x, lowering.input(2)}, x.shape, sources, lowering.input(1))};
}

Index count_of_slices(const Lowering& lowering) {
    const Operand& x = lowering.input(0);
    const Operand& indices = lowering.input(1);
    Shape shape(indices.shape.begin(), indices.shape.end() - 1);
    shape.insert(shape.end(), x.shape.begin() + indices.shape.back(), x.shape.end());
    return element_count(shape);
}

}  // namespace

void add_indexing(LoweringTable& table) {
    table["Gather"] = lower_gather;
    table["GatherElements"] = [](Lowering& lowering) {
        const Operand& indices = lowering.input(1);
        return Operands{
            rearrange(lowering, {lowering.input(0)}, indices.shape, places_along_axis(lowering), indices)};
    };
    table["GatherND"] = [](Lowering& lowering) {
        return Operands{rearrange(lowering, {lowering.input(0)}, lowering.output().shape,
                                  places_of_slices(lowering), lowering.input(1))};
    };
    table["ScatterElements"] = [](Lowering& lowering) {
        return scatter(lowering, places_along_axis(lowering), lowering.input(1).count());
    };
    table["ScatterND"] = [](Lowering& lowering) {
        const Sources places = places_of_slices(lowering);
        return scatter(lowering, places, count_of_slices(lowering));
    };
}

}  // namespace nnbench::graph
