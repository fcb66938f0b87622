#pragma once

#include <string_view>
#include <vector>

#include "harness/core/promise.hpp"

namespace nnbench {

/// A weaker promise that a failing kernel may be keeping, and how a diagnosis says so.
struct LostPrecision {
    Promise promise;
    std::string_view finding;
    /// Its format has no order with the case's dtype, so a kernel is less likely to use it.
    bool is_unlikely = false;
};

/// The unlikely ones come last.
std::vector<LostPrecision> weaker_promises(const Promise& promise, DType dtype);

/// For wrong values that are all numbers of bf16.
inline constexpr std::string_view rounded_to_bf16 = "as if rounded to bf16";

}  // namespace nnbench
