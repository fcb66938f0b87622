#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "harness/core/host_array.hpp"
#include "harness/core/promise.hpp"
#include "harness/core/tensor.hpp"

namespace nnbench {

/// The elements [begin, end) of a tensor, in memory order.
struct IndexRange {
    Index begin = 0;
    Index end = 0;

    [[nodiscard]] Index size() const { return end - begin; }
    bool operator==(const IndexRange&) const = default;
};

/// A second right answer for an element whose argument lies within its own error of a kink.
struct Alternative {
    Index position = 0;  ///< In `Expected::values`.
    double value = 0;
};

/// Widens the elements of a kernel's output from `first` on. It is called from several threads at once.
using ElementReader = std::function<void(Index first, std::span<double> values)>;

/// An element that a kernel got wrong.
struct Mismatch {
    Index index = 0;
    double value = 0;
    double expected = 0;
};

/// What one output or state tensor should hold, in f64 and not rounded to its dtype.
struct Expected {
    std::string tensor;
    /// Ascending and disjoint. One range over the whole tensor, unless the reference is sampled.
    std::vector<IndexRange> ranges;
    /// One for each element of `ranges`, end to end.
    HostArray<double> values;
    /// Ascending by position; a position may repeat. They share the element's bound.
    std::vector<Alternative> alternatives;
    /// Ranges of `values` whose bounds may differ so much that each must be seen to refuse zeros, such as the
    /// layers of a network. Empty means one for them all.
    std::vector<IndexRange> parts;
    /// Optional, and called on exact trials only. It checks every element of a sampled output by a random
    /// projection, and returns some of the wrong ones.
    std::function<std::vector<Mismatch>(const ElementReader&)> find_mismatches;
    /// Whether an infinite bound means that any value is right, NaN included, as beside a pole. Otherwise it
    /// has only overflowed.
    bool may_be_undefined = false;
    /// Whether a user's inputs can make values that are as good as zero. A probability's row never is.
    bool may_cancel = true;
};

/// For each of `Reference::outputs`, the largest absolute error allowed in each of its values,
/// the final rounding to the dtype included.
using Bounds = std::vector<HostArray<float>>;

/// Computed once for a case's inputs, and shared by all its kernels.
struct Reference {
    std::vector<Expected> outputs;
    /// Called once for each distinct promise, while the case and the inputs are still alive. It is given
    /// `outputs` again because a Reference may move. It answers for any promise: a failure's diagnosis
    /// asks whether a weaker one would explain the errors.
    std::function<Bounds(const Promise&, const std::vector<Expected>& outputs)> bounds;
    /// Set where the bounds follow from a user's definition, and so may say nothing. It names the part of
    /// the definition at which those of the output with this index grew most: `node 3 (Exp "y")`.
    std::function<std::string(const Promise&, std::size_t output)> where_bounds_grew;
};

}  // namespace nnbench
