#pragma once

#include <functional>
#include <span>

#include "harness/core/parallel.hpp"
#include "references/graph/array.hpp"

namespace nnbench::graph {

/// Ascending and distinct.
using Axes = std::vector<Index>;
using Numbers = std::span<const double>;
using Positions = HostArray<Index>;

Index element_count(const Shape& shape);
/// Of the axes [begin, end).
Index element_count(const Shape& shape, Index begin, Index end);
Shape dense_strides(const Shape& shape);
Axes axes_between(Index begin, Index end);
/// `shape` with a size of 1 along `axes`.
Shape collapsed(Shape shape, const Axes& axes);
/// NumPy's rule. Throws RequestError if they do not fit.
Shape broadcast_shape(const Shape& one, const Shape& other);

/// An array of `value_at(index)`, made on all cores.
template <typename Function>
Array generate(Index count, const Function& value_at) {
    Array values(count);
    parallel_for(count, element_grain / 8, [&](Index begin, Index end) {
        for (Index index = begin; index < end; ++index) values[index] = value_at(index);
    });
    return values;
}

/// Where the elements of a tensor lie in another.
struct Strided {
    Shape shape;
    Shape strides;
    Index start = 0;

    /// A dense tensor of the shape `from`, repeated to the shape `to`. Throws RequestError if it cannot be.
    static Strided broadcast(const Shape& from, const Shape& to);

    /// Of the elements from `first` on.
    void find(Index first, std::span<Index> positions) const;
    [[nodiscard]] Positions positions() const;
};

/// A tensor as rows that run along some of its axes.
class Rows {
public:
    Rows(const Shape& shape, const Axes& axes);

    [[nodiscard]] Index count() const { return element_count(starts_.shape); }
    [[nodiscard]] Index length() const { return element_count(within_.shape); }
    /// On all cores.
    void for_each(const std::function<void(Index row, std::span<const Index> positions)>& visit) const;

private:
    Strided starts_;
    Strided within_;
};

}  // namespace nnbench::graph
