#include <algorithm>

#include "references/graph/operators/move.hpp"

// Nodes that move elements to places that are known beforehand.
namespace nnbench::graph {
namespace {

Operands lower_transpose(Lowering& lowering) {
    const Operand& x = lowering.input(0);
    std::vector<Index> order = lowering.integers("perm");
    if (order.empty()) {
        order = axes_between(0, x.rank());
        std::ranges::reverse(order);
    }
    require(std::ssize(axes_within(order, x.rank())) == x.rank(), "perm must name every axis");
    return {transpose(lowering, x, order)};
}

Operands lower_slice(Lowering& lowering) {
    const Operand& x = lowering.input(0);
    const auto starts = lowering.known_integers(1);
    const auto ends = lowering.known_integers(2);
    const auto axes =
        lowering.has_input(3) ? lowering.known_integers(3) : axes_between(0, std::ssize(starts));
    const auto steps = lowering.has_input(4) ? lowering.known_integers(4) : Shape(starts.size(), 1);
    require(ends.size() == starts.size() && axes_within(axes, x.rank()).size() == starts.size() &&
                steps.size() == starts.size() && !std::ranges::contains(steps, 0),
            "it needs a start, an end, an axis and a step that is not 0, for each axis that it slices");
    Strided view{x.shape, dense_strides(x.shape)};
    for (std::size_t each = 0; each < starts.size(); ++each) {
        const Index axis = axis_within(axes[each], x.rank());
        const Index size = x.shape[axis];
        if (size == 0) continue;
        const Index step = std::clamp(steps[each], -size, size);
        const Index backwards = step < 0 ? 1 : 0;
        const auto from_start = [&](Index place) { return place < 0 ? place + size : place; };
        const Index start = std::clamp<Index>(from_start(starts[each]), 0, size - backwards);
        const Index end = std::clamp(from_start(ends[each]), -backwards, size - backwards);
        view.shape[axis] = ceil_div(std::max<Index>(step < 0 ? start - end : end - start, 0), std::abs(step));
        view.start += start * view.strides[axis];
        view.strides[axis] *= step;
    }
    return {rearrange(lowering, x, view)};
}

Operands lower_split(Lowering& lowering) {
    const Operand& x = lowering.input(0);
    const Index axis = axis_within(lowering.integer("axis"), x.rank());
    Operands parts;
    Strided view{x.shape, dense_strides(x.shape)};
    Index taken = 0;
    for (Index number = 0; number < std::ssize(lowering.node().outputs); ++number) {
        view.shape[axis] = lowering.output(number).shape.at(axis);
        view.start = taken * view.strides[axis];
        taken += view.shape[axis];
        require(taken <= x.shape[axis], "its parts are longer than the axis");
        parts.push_back(rearrange(lowering, x, view));
    }
    return parts;
}

Operands lower_concat(Lowering& lowering) {
    return {concatenate(lowering, lowering.inputs(),
                        axis_within(lowering.integer("axis"), lowering.input(0).rank()))};
}

Operands lower_tile(Lowering& lowering) {
    const Operand& x = lowering.input(0);
    const auto repeats = lowering.known_integers(1);
    require(std::ssize(repeats) == x.rank(), "it needs a count for each axis");
    const Shape shape = lowering.output().shape;
    return {rearrange(lowering, {x}, shape, [shape, from = x.shape](Numbers) {
        return by_coordinates(shape, [&](const Shape& at) {
            Index position = 0;
            for (std::size_t axis = 0; axis < at.size(); ++axis)
                position = position * from[axis] + at[axis] % from[axis];
            return position;
        });
    })};
}

enum class Padding { constant, edge, reflect, wrap };

/// The place in an axis of `size` that `place` repeats, or −1 for the constant.
Index padded_source(Padding padding, Index place, Index size) {
    const auto modulo = [&](Index period) { return (place % period + period) % period; };
    switch (padding) {
        case Padding::constant:
            return place >= 0 && place < size ? place : -1;
        case Padding::edge:
            return std::clamp<Index>(place, 0, size - 1);
        case Padding::reflect:
            return size == 1 ? 0 : size - 1 - std::abs(modulo(2 * size - 2) - (size - 1));
        case Padding::wrap:
            return modulo(size);
    }
    std::unreachable();
}

Operands lower_pad(Lowering& lowering) {
    Operand x = lowering.input(0);
    const std::map<std::string, Padding> modes{{"constant", Padding::constant},
                                               {"edge", Padding::edge},
                                               {"reflect", Padding::reflect},
                                               {"wrap", Padding::wrap}};
    const auto mode = modes.find(lowering.text("mode"));
    require(mode != modes.end(), "mode must be constant, edge, reflect or wrap");
    const Padding padding = mode->second;

    const auto pads = lowering.known_integers(1);
    const auto axes = lowering.has_input(3) ? lowering.known_integers(3) : axes_between(0, x.rank());
    require(pads.size() == 2 * axes_within(axes, x.rank()).size(), "it needs two pads for each axis");
    Shape before(x.rank(), 0);
    // Negative pads crop before anything is repeated.
    Strided kept{x.shape, dense_strides(x.shape)};

    for (std::size_t each = 0; each < axes.size(); ++each) {
        const Index axis = axis_within(axes[each], x.rank());
        before[axis] = pads[each];
        if (padding == Padding::constant) continue;
        before[axis] = std::max<Index>(pads[each], 0);
        kept.shape[axis] += std::min<Index>(pads[each], 0) + std::min<Index>(pads[axes.size() + each], 0);
        require(kept.shape[axis] > 0, "there is nothing to repeat");
        kept.start -= std::min<Index>(pads[each], 0) * kept.strides[axis];
    }
    x = rearrange(lowering, x, kept);

    const Operand filler =
        lowering.has_input(2) ? reshape(lowering.input(2), {}) : lowering.scalar(0, x.element);
    const Shape shape = lowering.output().shape;
    return {rearrange(lowering, {x, filler}, shape, [=, from = x.shape, count = x.count()](Numbers) {
        return by_coordinates(shape, [&](const Shape& at) {
            Index position = 0;
            for (std::size_t axis = 0; axis < at.size(); ++axis) {
                const Index place = padded_source(padding, at[axis] - before[axis], from[axis]);
                if (place < 0) return count;
                position = position * from[axis] + place;
            }
            return position;
        });
    })};
}

Operands lower_triangle(Lowering& lowering) {
    const Operand& x = lowering.input(0);
    require(x.rank() >= 2, "it needs matrices");
    const Index diagonal = lowering.has_input(1) ? lowering.known_integers(1).at(0) : 0;
    const bool is_upper = lowering.integer("upper") != 0;
    const Shape matrices{element_count(x.shape, 0, x.rank() - 2), x.shape[x.rank() - 2], x.shape.back()};
    return {rearrange(lowering, {x, lowering.scalar(0, x.element)}, x.shape, [=, count = x.count()](Numbers) {
        return by_coordinates(matrices, [&](const Shape& at) {
            const bool is_kept = is_upper ? at[2] - at[1] >= diagonal : at[2] - at[1] <= diagonal;
            return is_kept ? (at[0] * matrices[1] + at[1]) * matrices[2] + at[2] : count;
        });
    })};
}

/// Between [n, c·b·b, h, w] and [n, c, h·b, w·b].
Operands lower_blocks(Lowering& lowering) {
    const Operand& x = lowering.input(0);
    require(x.rank() == 4, "it needs a tensor of rank 4");
    const Index block = lowering.integer("blocksize");
    const bool is_to_space = lowering.node().type == "DepthToSpace";
    const Shape& deep = is_to_space ? x.shape : lowering.output().shape;
    const Index channels = deep[1] / block / block;
    Shape split{deep[0], channels, deep[2], block, deep[3], block};
    Axes order{0, 3, 5, 1, 2, 4};
    if (is_to_space && lowering.text("mode") == "CRD") {
        split = {deep[0], channels, block, block, deep[2], deep[3]};
        order = {0, 1, 4, 2, 5, 3};
    } else if (is_to_space) {
        split = {deep[0], block, block, channels, deep[2], deep[3]};
        order = {0, 3, 4, 1, 5, 2};
    }
    return {reshape(transpose(lowering, reshape(x, split), order), lowering.output().shape)};
}

Operands lower_reshape(Lowering& lowering) {
    return {reshape(lowering.input(0), lowering.output().shape)};
}

Operands lower_dropout(Lowering& lowering) {
    const Operand& x = lowering.input(0);
    const bool is_training = std::ranges::contains(lowering.known_integers(2), 1);
    const bool keeps_all =
        lowering.has_input(1) && lowering.input(1).known && *lowering.input(1).known == Array{0.0};
    require(!is_training || keeps_all, "in training it draws random numbers, so it has no one right answer");
    return {x, expand(lowering, lowering.scalar(1, Element::boolean), x.shape)};
}

}  // namespace

void add_layout(LoweringTable& table) {
    for (const char* type : {"Identity", "Reshape", "Flatten", "Squeeze", "Unsqueeze"})
        table[type] = lower_reshape;
    table["Transpose"] = lower_transpose;
    table["Slice"] = lower_slice;
    table["Split"] = lower_split;
    table["Concat"] = lower_concat;
    table["Tile"] = lower_tile;
    table["Pad"] = lower_pad;
    table["Trilu"] = lower_triangle;
    table["DepthToSpace"] = lower_blocks;
    table["SpaceToDepth"] = lower_blocks;
    table["Dropout"] = lower_dropout;
    table["Expand"] = [](Lowering& lowering) {
        const Operand& x = lowering.input(0);
        return Operands{expand(lowering, x, broadcast_shape(x.shape, lowering.known_integers(1)))};
    };
}

}  // namespace nnbench::graph
