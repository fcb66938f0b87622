#pragma once

#include <type_traits>

namespace nnbench {

/// The doubles in a vector register.
template <int count>
using VectorLanes = std::integral_constant<int, count>;

[[gnu::target("avx512f,avx512dq,avx512bw,avx512vl"), gnu::flatten]] void with_avx512(const auto& work) {
    work(VectorLanes<8>());
}

[[gnu::flatten]] void with_target_vectors(const auto& work) {
    work(VectorLanes<4>());
}

/// Calls `work(lanes)` with all that it calls inlined, and compiled for AVX-512 if the processor has it,
/// whatever the build's target.
void with_widest_vectors(const auto& work) {
    // Every processor with this part has the others.
    __builtin_cpu_supports("avx512bw") ? with_avx512(work) : with_target_vectors(work);
}

}  // namespace nnbench
