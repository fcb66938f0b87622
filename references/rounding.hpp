#pragma once

#include <algorithm>
#include <cmath>

#include "harness/core/format.hpp"
#include "harness/core/promise.hpp"

// The error model that every operation's bounds are built from. docs/verification.md derives it.
namespace nnbench::rounding {

/// The largest relative step between neighbouring values. It is the error of one rounding in either
/// direction: tensor cores truncate, and Vulkan may.
constexpr double step(DType dtype) {
    return format_of(dtype).step();
}

/// Anything smaller may be flushed to zero.
constexpr double smallest_normal(DType dtype) {
    return format_of(dtype).smallest_normal;
}

/// The largest finite value.
constexpr double largest(DType dtype) {
    return format_of(dtype).largest;
}

/// The distance between neighbouring values around `value`.
inline double spacing(DType dtype, double value) {
    return std::ldexp(step(dtype), std::ilogb(std::max(std::abs(value), smallest_normal(dtype))));
}

/// The narrowest type that the factors of a product pass through. TF32 has the precision of f16.
constexpr DType factor_type(DType dtype, Precision precision) {
    return precision == Precision::f32 ? dtype : DType::f16;
}

/// The type that partial sums are kept in.
constexpr DType accumulator(Precision precision) {
    return precision == Precision::f16 ? DType::f16 : DType::f32;
}

/// The bound on a stored value, given the error that it had before it was rounded to `dtype`.
inline double stored(DType dtype, double value, double error) {
    const double magnitude = std::abs(value);
    const double flush = magnitude - error < smallest_normal(dtype) ? smallest_normal(dtype) : 0;
    return error + step(dtype) * (magnitude + error) + flush;
}

/// The error of a sum of `terms` rounded values in any order, as a share of the sum of their magnitudes.
/// The worst case, a full step at each addition, is far too loose for long sums. Their errors are
/// bounded as a random walk plus the drift of hardware that truncates once for each block of products.
inline double summation(Index terms, Precision precision) {
    const auto count = static_cast<double>(terms);
    return step(accumulator(precision)) * std::min(count, 2 * std::sqrt(count) + count / 16);
}

/// The relative error of a product whose factors, held in `dtype`, are first narrowed to `precision`.
constexpr double narrowing(DType dtype, Precision precision) {
    return dtype == DType::f32 && precision != Precision::f32 ? 2 * step(DType::f16) : 0;
}

}  // namespace nnbench::rounding
