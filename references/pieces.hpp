#pragma once

#include <algorithm>
#include <vector>

#include "harness/core/parallel.hpp"
#include "harness/core/reference.hpp"

namespace nnbench {

/// A run of a tensor's elements, short enough that its work arrays stay in the nearest caches.
struct Piece {
    static constexpr Index capacity = 1024;

    Index first = 0;     ///< In the tensor.
    Index position = 0;  ///< In `Expected::values`.
    Index size = 0;
};

/// Calls `work(piece)` on all cores, for pieces that cover `ranges`.
template <typename Work>
void for_each_piece(const std::vector<IndexRange>& ranges, const Work& work) {
    std::vector<Index> starts{0};
    for (const IndexRange& range : ranges) starts.push_back(starts.back() + range.size());
    parallel_for(starts.back(), element_grain, [&](Index position, Index end) {
        while (position < end) {
            const auto range = std::ranges::upper_bound(starts, position) - starts.begin() - 1;
            const Index size = std::min({Piece::capacity, end - position, starts[range + 1] - position});
            work(Piece{ranges[range].begin + position - starts[range], position, size});
            position += size;
        }
    });
}

}  // namespace nnbench
