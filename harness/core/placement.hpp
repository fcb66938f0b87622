#pragma once

#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "harness/core/tensor.hpp"

namespace nnbench {

/// How a framework's slicing and transposing may leave the tensors of a case.
enum class View {
    dense,
    padded,    ///< Gaps between the rows, and between the slices of every slower axis.
    offset,    ///< Slices of a larger tensor, which start at an address that only the element size divides.
    permuted,  ///< The axes lie in another order.
};

inline constexpr std::array all_views{View::dense, View::padded, View::offset, View::permuted};

std::string_view to_string(View view);

/// Where a kernel finds the elements of a tensor. Host tensors and references are always dense.
struct Placement {
    std::vector<Index> strides;  ///< In elements, for each of the case's axes.
    /// Elements between a multiple of 256 bytes and the first one, which is what the kernel is given.
    Index offset = 0;

    /// Elements from the first to the last, gaps included.
    [[nodiscard]] Index extent(std::span<const Index> shape) const;
    /// From the first element to the one that is at `index` in the dense tensor.
    [[nodiscard]] Index position(std::span<const Index> shape, Index index) const;

    auto operator<=>(const Placement&) const = default;
};

using Placements = std::map<std::string, Placement, std::less<>>;

/// For `place`, with `spec` one of `tensors`. The first eight differ, and so do inputs and outputs, so that a
/// kernel cannot pass with one tensor's strides for another.
Index gap_of(const TensorSpec& spec, std::span<const TensorSpec> tensors);

/// `order` lists the case's axes, slowest first. Empty means the case's own order. `gap` widens the view's
/// gaps.
Placement place(const TensorSpec& spec, View view = View::dense, std::span<const int> order = {},
                Index gap = 0);

}  // namespace nnbench
