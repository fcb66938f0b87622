#include "harness/core/placement.hpp"

#include <algorithm>
#include <numeric>
#include <ranges>
#include <utility>

namespace nnbench {

std::string_view to_string(View view) {
    constexpr std::array<std::string_view, 4> names{"dense", "padded", "offset", "permuted"};
    return names.at(std::to_underlying(view));
}

Index Placement::extent(std::span<const Index> shape) const {
    Index last = 0;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) last += (shape[axis] - 1) * strides[axis];
    return last + 1;
}

Index Placement::position(std::span<const Index> shape, Index index) const {
    Index found = 0;
    for (auto axis = shape.size(); axis-- > 0;) {
        found += index % shape[axis] * strides[axis];
        index /= shape[axis];
    }
    return found;
}

Index gap_of(const TensorSpec& spec, std::span<const TensorSpec> tensors) {
    // A graph may have hundreds of tensors. Its outputs come last.
    constexpr Index distinct = 8;
    const Index number = &spec - tensors.data();
    return number % distinct + (spec.is_written() && number >= distinct ? distinct : 0);
}

Placement place(const TensorSpec& spec, View view, std::span<const int> order, Index gap) {
    std::vector<int> axes(order.begin(), order.end());
    if (axes.empty()) {
        axes.resize(spec.shape.size());
        std::iota(axes.begin(), axes.end(), 0);
    }
    if (view == View::permuted && axes.size() > 1) {
        const Index turn = spec.is_written() ? std::ssize(axes) - 1 : 1;
        std::ranges::rotate(axes, axes.begin() + turn);
    }
    Placement placement{.strides = std::vector<Index>(axes.size())};
    if (view == View::offset) placement.offset = 2 * gap + 1;
    // A vector that is permuted is a column of a matrix.
    Index stride = view != View::permuted ? 1 : axes.size() == 1 ? 2 + gap : spec.is_written() ? 2 : 1;
    for (const int axis : std::views::reverse(axes)) {
        placement.strides[axis] = stride;
        stride *= spec.shape[axis];
        // Whole vectors of 16 bytes, so that rows keep the alignment that they had.
        if (view == View::padded) stride += 8 * (gap + 1);
        if (view == View::offset) stride += placement.offset;
        if (view == View::permuted) stride += gap;
    }
    return placement;
}

}  // namespace nnbench
