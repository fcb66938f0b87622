#pragma once

#include <bit>
#include <cstdint>

#include "harness/core/arithmetic.hpp"
#include "references/widest_vectors.hpp"

// A pass over a block's arrays costs more than its arithmetic, so formulas are written for one element and
// share a pass.
namespace nnbench::mlp {

/// A place in the arrays of one layer. `at` counts all their elements.
struct Element {
    Index unit = 0;
    Index sample = 0;
    Index at = 0;
};

/// As `?:`, but both values are computed, so there is no branch to keep a loop from being vectorised.
inline double choose(bool condition, double chosen, double otherwise) {
    const std::uint64_t mask = -static_cast<std::uint64_t>(condition);
    return std::bit_cast<double>((std::bit_cast<std::uint64_t>(chosen) & mask) |
                                 (std::bit_cast<std::uint64_t>(otherwise) & ~mask));
}

/// Calls `visit(element)`, vectorised across the units, which must not depend on each other.
void for_each_element(Index units, Index samples, const auto& visit) {
    with_widest_vectors([units, samples, &visit](auto /*lanes*/) {
        for (Index sample = 0; sample < samples; ++sample) {
#ifndef __clang__
#pragma GCC ivdep
#endif
            for (Index unit = 0; unit < units; ++unit) visit(Element{unit, sample, sample * units + unit});
        }
    });
}

}  // namespace nnbench::mlp
