#pragma once

#include "harness/verify/snapshot.hpp"

namespace nnbench {

/// What a kernel finds in the memory that it must write before it reads.
struct Prefill {
    std::uint32_t outputs = unwritten_word;
    std::uint32_t workspace = unreadable_word;
    std::uint32_t shared = unreadable_word;
    /// Filling shared memory before every launch keeps a plan's launches from overlapping.
    bool between_launches = true;
};

/// A NaN vanishes in max, min and comparisons. These do not: ±61280 in f16, and ±1.3e36 in f32.
inline constexpr std::uint32_t large_positive_word = 0x7b7b7b7b;
inline constexpr std::uint32_t large_negative_word = 0xfb7bfb7b;

}  // namespace nnbench
