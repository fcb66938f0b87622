#pragma once

#include <algorithm>

#include <Eigen/Core>

#include "harness/core/arithmetic.hpp"

// A long chain of rules on whole arrays makes a pass over memory for each link. On one vector at a time it
// stays in registers, and the compiler drops whatever is not used, such as the errors beside a value.
namespace nnbench::rules {

using Lanes = Eigen::Array4d;

/// The elements of an array that fill one vector, or fewer at its end.
struct Slice {
    static constexpr Index capacity = Lanes::SizeAtCompileTime;

    Index first = 0;
    Index size = 0;

    /// Lanes past the end are zero.
    [[nodiscard]] Lanes load(const double* array) const {
        if (size == capacity) return Lanes::Map(array + first);
        return Lanes::NullaryExpr([&](Index lane) { return lane < size ? array[first + lane] : 0; });
    }

    template <typename Value>
    void store(Value* array, const Lanes& lanes) const {
        const Eigen::Array<Value, capacity, 1> values = lanes.cast<Value>();
        std::copy_n(values.data(), size, array + first);
    }
};

/// Calls `work(slice)` for slices that cover `count` elements, with all that it calls inlined.
template <typename Work>
[[gnu::flatten]] void for_each_slice(Index count, Work work) {
    Index first = 0;
    for (; first + Slice::capacity <= count; first += Slice::capacity) work(Slice{first, Slice::capacity});
    if (first < count) work(Slice{first, count - first});
}

}  // namespace nnbench::rules
