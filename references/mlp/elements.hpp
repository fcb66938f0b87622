#pragma once

#include <bit>
#include <cstdint>

#include "harness/core/arithmetic.hpp"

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

[[gnu::always_inline]] inline void visit_elements(Index units, Index samples, const auto& visit) {
    // At -O2, GCC vectorises only a loop that leaves no remainder.
    const Index eights = units & ~Index{7};
    const Index fours = units & ~Index{3};
    for (Index sample = 0; sample < samples; ++sample) {
        const auto visit_run = [&](Index first, Index count) {
#ifndef __clang__
#pragma GCC ivdep
#endif
            for (Index lane = 0; lane < count; ++lane)
                visit(Element{first + lane, sample, sample * units + first + lane});
        };
        visit_run(0, eights);
        if (fours > eights) visit_run(eights, 4);
        visit_run(fours, units - fours);
    }
}

#ifdef __x86_64__
[[gnu::target("avx512f"), gnu::flatten]] void visit_with_avx512(Index units, Index samples,
                                                                const auto& visit) {
    visit_elements(units, samples, visit);
}
#endif

/// Calls `visit(element)`, vectorised across the units, which must not depend on each other.
[[gnu::flatten]] void for_each_element(Index units, Index samples, const auto& visit) {
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512f")) return visit_with_avx512(units, samples, visit);
#endif
    visit_elements(units, samples, visit);
}

}  // namespace nnbench::mlp
