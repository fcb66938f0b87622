#include "references/graph/strided.hpp"

#include <algorithm>
#include <numeric>

#include <fmt/ranges.h>

#include "harness/core/error.hpp"

namespace nnbench::graph {

Index element_count(const Shape& shape) {
    return element_count(shape, 0, std::ssize(shape));
}

Index element_count(const Shape& shape, Index begin, Index end) {
    const std::span sizes(shape.begin() + begin, shape.begin() + end);
    return std::ranges::contains(sizes, 0) ? 0 : checked_product(sizes);
}

Shape dense_strides(const Shape& shape) {
    Shape strides(shape.size());
    for (Index axis = 0; axis < std::ssize(shape); ++axis)
        strides[axis] = element_count(shape, axis + 1, std::ssize(shape));
    return strides;
}

Axes axes_between(Index begin, Index end) {
    Axes axes(std::max<Index>(end - begin, 0));
    std::iota(axes.begin(), axes.end(), begin);
    return axes;
}

Shape collapsed(Shape shape, const Axes& axes) {
    for (const Index axis : axes) shape[axis] = 1;
    return shape;
}

Shape broadcast_shape(const Shape& one, const Shape& other) {
    const Shape& shorter = one.size() < other.size() ? one : other;
    Shape shape = one.size() < other.size() ? other : one;
    for (std::size_t axis = 0; axis < shorter.size(); ++axis) {
        Index& size = shape[shape.size() - shorter.size() + axis];
        if (size == 1) size = shorter[axis];
        if (shorter[axis] != 1 && shorter[axis] != size)
            throw RequestError(fmt::format("the shapes {} and {} do not broadcast", one, other));
    }
    return shape;
}

Strided Strided::broadcast(const Shape& from, const Shape& to) {
    if (broadcast_shape(from, to) != to)
        throw RequestError(fmt::format("the shape {} does not broadcast to {}", from, to));
    const Shape dense = dense_strides(from);
    Strided view{to, Shape(to.size(), 0)};
    for (std::size_t axis = 0; axis < from.size(); ++axis)
        view.strides[to.size() - from.size() + axis] = from[axis] == 1 ? 0 : dense[axis];
    return view;
}

void Strided::find(Index first, std::span<Index> positions) const {
    if (positions.empty()) return;
    Shape at(shape.size());
    Index position = start;
    for (Index axis = std::ssize(shape) - 1; axis >= 0; first /= shape[axis--]) {
        at[axis] = first % shape[axis];
        position += at[axis] * strides[axis];
    }
    for (Index& found : positions) {
        found = position;
        for (Index axis = std::ssize(shape) - 1; axis >= 0; --axis) {
            position += strides[axis];
            if (++at[axis] < shape[axis]) break;
            position -= strides[axis] * shape[axis];
            at[axis] = 0;
        }
    }
}

Positions Strided::positions() const {
    Positions all(element_count(shape));
    parallel_for(std::ssize(all), element_grain,
                 [&](Index begin, Index end) { find(begin, std::span(all).subspan(begin, end - begin)); });
    return all;
}

Rows::Rows(const Shape& shape, const Axes& axes) {
    const Shape strides = dense_strides(shape);
    for (Index axis = 0; axis < std::ssize(shape); ++axis) {
        Strided& view = std::ranges::contains(axes, axis) ? within_ : starts_;
        view.shape.push_back(shape[axis]);
        view.strides.push_back(strides[axis]);
    }
    if (length() == 0) throw RequestError("it works along an axis that has no elements");
}

void Rows::for_each(const std::function<void(Index, std::span<const Index>)>& visit) const {
    const Positions starts = starts_.positions();
    const Positions offsets = within_.positions();
    parallel_for(count(), ceil_div(element_grain / 8, length()), [&](Index begin, Index end) {
        Positions positions(offsets.size());
        for (Index row = begin; row < end; ++row) {
            for (std::size_t i = 0; i < offsets.size(); ++i) positions[i] = starts[row] + offsets[i];
            visit(row, positions);
        }
    });
}

}  // namespace nnbench::graph
