#pragma once

#include <cstdint>
#include <vector>

#include "harness/core/arithmetic.hpp"

namespace nnbench {

/// Lines of 16-bit integers, each with its terms side by side.
struct IntegerLines {
    const std::int16_t* data = nullptr;
    Index count = 0;
    Index pitch = 0;
    /// No magnitude is larger. From 1 to 32767.
    Index largest = 1;
};

/// The same in memory of its own, at a pitch that takes no registers to follow.
struct IntegerPanel {
    static constexpr Index most_terms = 256;
    /// Lines that were a power of two apart would share a few sets of the cache.
    static constexpr Index pitch = most_terms + 32;

    IntegerPanel(Index lines, Index largest_magnitude)
        : values(lines * pitch), count(lines), largest(largest_magnitude) {}

    std::vector<std::int16_t> values;
    Index count;
    Index largest;
};

/// Whether the processor has the instructions that `add_integer_products` needs.
bool can_multiply_integers();

/// Adds the dot product of each line of `left` with each of `right` to the dense column-major `sums`, with
/// nothing rounded below 2^53. It is about three times as quick as `multiply_matrices`.
void add_integer_products(const IntegerLines& left, const IntegerPanel& right, Index terms, double* sums);

}  // namespace nnbench
